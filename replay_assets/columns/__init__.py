"""Vectorised building blocks on Arrow and NumPy. Nothing here knows about orders or files."""
