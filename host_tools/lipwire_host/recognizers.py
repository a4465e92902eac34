"""The runtime's recognisers, with the host's own parts where a model's method needs them."""

from typing import Any

from lipwire.clips import ClipRecognizer
from lipwire.frontend.extractor import FeatureExtractor
from lipwire.model import Model
from lipwire.recognizer import Recognizer


def host_extractor(model: Model) -> FeatureExtractor | None:
    if not model.manifest.method.on_host:
        return None
    # Imported here, so that the device's methods do not wait for OpenCV.
    from lipwire_host.methods.registry import eye_of

    return eye_of(model)


def stream_recognizer(model: Model, **settings: Any) -> Recognizer:
    if not model.manifest.method.on_host:
        return Recognizer(model, **settings)
    from lipwire_host.methods.flow_pca import FlowExtractor, TemplateMatcher

    eye = host_extractor(model)
    spotter = TemplateMatcher(model, eye) if isinstance(eye, FlowExtractor) else None
    return Recognizer(model, eye=eye, spotter=spotter, **settings)


def clip_recognizer(model: Model, **settings: Any) -> ClipRecognizer:
    return ClipRecognizer(model, eye=host_extractor(model), **settings)
