"""What holds for every store, however it was set up. It is enforced inside the store's own ORM session."""
