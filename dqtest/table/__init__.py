"""Reading files, and what is known about each column."""
