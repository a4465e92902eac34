"""Stage 5: the acoustic model, which scores each state from the features: Gaussians and a network."""
