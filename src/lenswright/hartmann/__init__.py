"""Spectacle lens power from Hartmann frames."""
