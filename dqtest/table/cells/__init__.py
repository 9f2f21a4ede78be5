"""Decides what a column's cells mean, through the model's eyes."""
