"""Putting saved originals and quarantined rows back."""
