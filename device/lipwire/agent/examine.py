"""`python -m lipwire.agent.examine FILE`: checks a configuration, and runs its model's self-test.

A process of its own, so that a release is checked by its own runtime, and the compiler's memory is freed.
With a model for FILE, it is how `lipwire setup` compiles the kernels.
"""

import sys
from pathlib import Path

from lipwire.errors import LipwireError
from lipwire.frontend.patches import load_patch_kernels
from lipwire.model import load_model
from lipwire.self_test import check_self_test
from lipwire.service import plan
from lipwire.service.config.reading import read_toml


def examine(path: Path) -> None:
    settings = read_toml(path) if path.suffix == ".toml" else {"model": path.name, "gate": {"mode": "always"}}
    if plan.is_for_receiver(settings):
        plan.plan_receiver(settings, path.parent)
    else:
        check_self_test(load_model(plan.plan_headset(settings, path.parent).config.model))
        load_patch_kernels()  # which the service may need later, and cannot wait for


if __name__ == "__main__":
    try:
        examine(Path(sys.argv[1]))
    except LipwireError as error:
        sys.exit(" ".join(str(error).splitlines()))
