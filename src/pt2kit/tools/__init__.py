"""The jobs of the toolkit, one folder each. `pt2kit.graph` lists their public names."""
