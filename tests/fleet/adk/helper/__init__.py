"""An agents folder for Google ADK."""
