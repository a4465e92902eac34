"""The stages again for sound, and the audio-visual fusion of both streams."""
