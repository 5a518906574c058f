"""Guard code: the inputs that it reads, and what the shapes already imply."""
