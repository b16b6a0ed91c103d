"""Spots in a camera frame, and the grid that they lie on."""
