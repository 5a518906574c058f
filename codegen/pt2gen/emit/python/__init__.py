"""The Python outputs: `package` and `history`, with their names, literals and formatter."""
