"""The eye of each method that runs on the host only. Its recipe is in `training/recipe.py`."""

from collections.abc import Callable

from lipwire.model import Model
from lipwire.model.manifest import Method
from lipwire_host.methods.extractor import HostExtractor, Learnt, learnt_of
from lipwire_host.methods.flow_pca import FlowExtractor
from lipwire_host.methods.lip_geometry import GeometryExtractor
from lipwire_host.methods.shape_model import ShapeExtractor

EYES: dict[Method, Callable[[Learnt], HostExtractor]] = {
    Method.LIP_GEOMETRY: GeometryExtractor,
    Method.SHAPE_MODEL: ShapeExtractor,
    Method.FLOW_PCA: FlowExtractor,
}


def eye_of(model: Model) -> HostExtractor:
    return EYES[model.manifest.method](learnt_of(model))
