"""The journey on servers as people configure them. `python -m tests.matrix --help` runs all of it."""
