"""Whether an instance on 1.x is safe to put beside 0.3."""
