"""From programs and values to the members of a file, for any release."""
