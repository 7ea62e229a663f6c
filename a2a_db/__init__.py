"""Move a live A2A database from a2a-sdk 0.3 to 1.x, and back.

The operator's functions are in `a2a_db.api`, and the agent's in `a2a_db.conversions`.
"""
