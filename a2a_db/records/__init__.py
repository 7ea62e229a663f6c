"""Our own tables, which are prefixed `a2a_db_`, and what is kept in each."""
