"""check, migrate, contract, rollback, status and originals, from 0.3 to 1.x and back."""
