"""Plain typed results, and the verdict on them."""
