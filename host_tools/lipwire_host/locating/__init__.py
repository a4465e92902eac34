"""Finds the mouth with the pretrained face networks, and knows when there is none."""
