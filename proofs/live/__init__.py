"""The torch bridge against torch itself, on real models and operator samples."""
