"""One module per question that dqtest answers."""
