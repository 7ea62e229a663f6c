"""Connections, URLs and retry, and all that differs by engine.

An engine implements `backend` (spelling), `session` (transactions and writes), `catalog` (its tables), `server`
(its settings and roles) and `ddl` (changing a live table). `registry` finds them, and `connecting` is the way in.
For work on whole tables it also has `order`, `writer`, `digests`, `attachments` and `replication`, which `bulk` finds.
"""
