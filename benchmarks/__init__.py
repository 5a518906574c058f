"""Speed and memory targets, as ratios against peers in the same run."""
