"""From a specification to finished lenses."""
