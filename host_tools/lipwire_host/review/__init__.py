"""A headset's clips become examples, with the wearer supplying the truth."""
