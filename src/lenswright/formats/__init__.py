"""Readers and writers of lens, catalog, table and image files."""
