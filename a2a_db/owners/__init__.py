"""Who may see a row, and giving old rows their owners."""
