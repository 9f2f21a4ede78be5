"""Proves the baseline before any injection: a model that is misfed cannot be hurt, and looks robust."""
