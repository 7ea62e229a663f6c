"""Short cuts around the ORM, for a store whose set-up is stock. Whatever is not routine goes back to the rules."""
