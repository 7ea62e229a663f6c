"""The evidence on which a step is called safe, or refused."""
