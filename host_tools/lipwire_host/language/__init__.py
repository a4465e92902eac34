"""Grammars, pronunciations and visemes: what is known of the words before any is recorded."""
