"""The talk screen: what is said or offered, and what is learnt from it."""
