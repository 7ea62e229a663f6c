"""Protobuf messages to and from the values of a row."""
