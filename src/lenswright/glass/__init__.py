"""Dispersion and catalogs."""
