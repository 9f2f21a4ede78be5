"""Ways to show and store a result. Each reads the result only."""
