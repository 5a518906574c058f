"""List a program's weights, and move them to and from other formats."""
