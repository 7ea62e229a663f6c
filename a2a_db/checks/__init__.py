"""Findings: what `check`, `status` and every command's preflight share. `inquiry` lists the checks."""
