"""This folder is installed as dqtest.presets."""
