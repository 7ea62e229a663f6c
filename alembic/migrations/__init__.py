"""The Alembic environment and revisions. The ids are the SDK's, and we add none of our own."""
