"""pandera and Great Expectations behind one protocol."""
