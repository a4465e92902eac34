"""The runtime's recognisers, with the host's own parts where a model's method needs them."""

from typing import Any

from lipwire.clips import ClipRecognizer
from lipwire.model import Model
from lipwire.recognizer import Parts, Recognizer
from lipwire.scoring.fusion import new_scorer
from lipwire_host.methods.extractor import host_extractor


def follows_streams(model: Model) -> bool:
    settings = model.manifest.front_end
    return settings.on_host or not settings.whole_utterance


def stream_recognizer(model: Model, **settings: Any) -> Recognizer:
    if extractor := host_extractor(model):
        settings["parts"] = Parts(extractor, new_scorer(model), extractor.spotter(model))
    return Recognizer(model, **settings)


def clip_recognizer(model: Model, **settings: Any) -> ClipRecognizer:
    return ClipRecognizer(model, extractor=host_extractor(model), **settings)
