"""Image quality of a lens, as data."""
