"""What the readers of models and of releases share. It is apart because `model` is slow to import."""

import zipfile
import zlib

MANIFEST = "manifest.json"  # in a model
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError, OSError)
