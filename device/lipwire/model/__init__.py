"""A trained model: a manifest and integer tables."""

from lipwire.model.file import Model, check_model, load_model

__all__ = ["Model", "check_model", "load_model"]
