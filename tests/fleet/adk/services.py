"""ADK imports this file of an agents folder before it builds any store."""

from a2a_db.conversions import install

install()
