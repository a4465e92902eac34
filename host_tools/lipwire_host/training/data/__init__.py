"""Stage 1: the words of the recordings, where they lie in time, and where the mouth is."""
