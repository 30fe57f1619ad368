"""Runs the lit suites. See test/README.md."""
