"""Stage 6: cross-validation, and the threshold and advice that come from it."""
