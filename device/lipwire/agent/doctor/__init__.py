"""`lipwire doctor`: checks each part of a device in turn, and says what to do about a failure."""
