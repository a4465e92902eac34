"""A video of what a method sees."""
