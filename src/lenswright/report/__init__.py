"""Plots and HTML pages, drawn from result objects."""
