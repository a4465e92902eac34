"""Stage 2: feature extraction, augmentation and PCA."""
