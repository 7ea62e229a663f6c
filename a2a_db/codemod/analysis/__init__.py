"""Reading a module without running it: its tree, what each name is bound to, and what kind of value it holds."""
