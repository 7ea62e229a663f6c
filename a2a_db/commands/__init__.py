"""One module for each command: a typed function that does the work, and its result."""
