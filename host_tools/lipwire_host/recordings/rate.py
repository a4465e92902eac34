"""The frame rate that every recording is resampled to, and that a new model gets."""

RATE_HZ = 30
