"""Connections, URLs and retry, and all that differs by engine.

An engine implements `backend` (spelling), `session` (transactions and writes), `catalog` (what it can tell)
and `ddl` (changing a live table). `registry` finds them, and `connecting` is the way in.
"""
