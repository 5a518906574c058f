"""The layout of each output file, and the hand-written modules copied beside them."""
