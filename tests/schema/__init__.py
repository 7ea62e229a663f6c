"""The schema commands: expand, current and downgrade."""
