"""The eye of each method that runs on the host only. Its recipe is in `training/recipe.py`."""

from collections.abc import Callable

from lipwire.model import Model
from lipwire.model.manifest import Method
from lipwire_host.methods.eye import HostEye, Learnt, learnt_of
from lipwire_host.methods.flow_pca import FlowEye
from lipwire_host.methods.lip_geometry import GeometryEye
from lipwire_host.methods.shape_model import ShapeEye

EYES: dict[Method, Callable[[Learnt], HostEye]] = {
    Method.LIP_GEOMETRY: GeometryEye,
    Method.SHAPE_MODEL: ShapeEye,
    Method.FLOW_PCA: FlowEye,
}


def eye_of(model: Model) -> HostEye:
    return EYES[model.manifest.method](learnt_of(model))
