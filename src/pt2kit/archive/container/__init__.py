"""Named runs of bytes, in zip files and in folders. Knows nothing of programs."""
