"""Microlens aberration from confocal axial scans."""
