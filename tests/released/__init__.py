"""What the first release stored still opens, and a program that followed its docs still works."""
