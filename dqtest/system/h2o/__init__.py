"""H2O models: a cluster to run them on, and frames to and from it."""
