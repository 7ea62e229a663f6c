"""Move a live A2A database from a2a-sdk 0.3 to 1.x, and back.

The operator's functions are in `a2a_db.api`, and the agent's in `a2a_db.conversions`.
"""

from pathlib import Path

# In a clone, Python finds this folder before the installed package, and two subpackages lie beside it.
_clone = Path(__file__).parent.parent
if (_clone / "alembic" / "migrations" / "env.py").is_file():
    __path__ += [str(_clone / "alembic"), str(_clone)]
