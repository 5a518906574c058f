"""Pickles as data. Nothing here imports or calls what a pickle names."""
