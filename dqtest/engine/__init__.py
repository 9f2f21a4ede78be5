"""Turns faults into scored scenarios, by masking where that is right and directly where it is not."""
