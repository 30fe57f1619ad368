"""Makes OpenMP programs from seeds. See README.md."""
