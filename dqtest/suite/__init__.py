"""Suites: YAML files of named checks. Reading one imports nothing heavy."""
