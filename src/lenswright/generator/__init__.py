"""Networks that infer lenses from a specification, and the scoring of what they infer."""
