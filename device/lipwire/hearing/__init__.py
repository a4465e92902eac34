"""From sound to features, and how far to trust them."""
