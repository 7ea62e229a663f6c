"""The far side of tests.support.driver. It runs beside an SDK release, and imports nothing of a2a_db."""
