"""What changed between two schemas, whom it breaks, and which version it needs."""
