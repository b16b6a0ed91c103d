"""Training the networks of `generator`. No other package imports torch."""
