"""The system under test: loading it, learning what it needs, and calling it as a black box."""
