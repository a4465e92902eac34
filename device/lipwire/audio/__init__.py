"""The audio front end: from sound to MFCC features, and their weight against the lips."""
