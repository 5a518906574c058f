"""The one graph core: what every tool needs to know of a typed program."""
