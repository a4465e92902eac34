"""Stage 3: the HMM states of each word, and the forced alignment of frames to them."""
