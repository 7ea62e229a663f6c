"""Rewrites an agent's source for a2a-sdk 1.x. It reads the code as text, and never imports or runs it."""
