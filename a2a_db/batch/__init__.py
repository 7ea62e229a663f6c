"""The one batch engine: it walks the keys in short transactions, for every command that reads all rows."""
