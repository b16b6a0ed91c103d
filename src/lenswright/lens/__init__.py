"""The frozen prescription and its first-order optics."""
