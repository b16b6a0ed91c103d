"""The merit function and damped least squares."""
