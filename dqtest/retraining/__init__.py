"""Trains models under each cleaning, and tests them under each."""
