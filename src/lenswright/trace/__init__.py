"""Real rays, ray aiming and derivatives."""
