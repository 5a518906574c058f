"""From the members of a file to its programs, tables and findings."""
