"""Improving a lens that exists: its specification, its locks, and before against after."""
