"""Operators that keep their name, and compute something else, on another release.

What real models meet is rewritten. Whatever else was measured to differ is named.
"""
