"""What `check deploy` says when it cannot test something."""

from a2a_db.checks.findings import Finding, Level


def untested(message: str, remedy: str) -> Finding:
    return Finding(Level.INFO, "untested", f"Not tested: {message}", remedy)
