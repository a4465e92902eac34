"""Stage 4: the decoding graph, for a list of commands or for a grammar."""
