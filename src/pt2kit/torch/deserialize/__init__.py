"""From an archive to a live program, without running anything that it holds."""
