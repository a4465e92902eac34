"""`Eye` is the documented import path of the `FeatureExtractor` protocol."""

from lipwire.frontend.extractor import FeatureExtractor as Eye

__all__ = ["Eye"]
