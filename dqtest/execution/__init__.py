"""Runs independent tasks in process, on local workers or on Dask, and keeps the finished ones on disk."""
