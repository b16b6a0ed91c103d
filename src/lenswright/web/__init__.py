"""The page and the JSON API of `lenswright serve`: a front door, with no optics of its own."""
