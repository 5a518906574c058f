"""The normal form of a program: what is left once names and spellings are taken away.

`hash` is the SHA-256 of its listing, `diff` compares two of them, and `canonicalize`
borrows its order. Users store digests, so nothing here may change the listing of a
program that has one today; tests/compare/digests*.txt hold that still. The tables are
therefore our own, not shared with the modules that follow torch's releases.
"""
