"""Design lenses from a specification, analyse them, and measure them."""

__version__ = "0.1.0"
