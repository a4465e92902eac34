import ast
from pathlib import Path

import lipwire

RUNTIME = Path(lipwire.__file__).parent
STAGES = [
    "model",
    "frontend",
    "hearing",
    "scoring",
    "decoding",
    "dozing",
    "recognizer",
    "self_test",
    "service",
    "agent",
]


def imports_of(source):
    for node in ast.walk(ast.parse(source.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")


def test_the_runtime_needs_no_host_library():
    used = {name[0] for source in RUNTIME.rglob("*.py") for name in imports_of(source)}
    assert "numba" in used
    assert not used & {"lipwire_host", "scipy", "pywt", "cv2", "pickle"}


def test_a_stage_imports_only_earlier_ones():
    for number, stage in enumerate(STAGES):
        sources = [*RUNTIME.glob(f"{stage}/**/*.py"), *RUNTIME.glob(f"{stage}.py")]
        used = {
            name[1] for source in sources for name in imports_of(source) if name[0] == "lipwire" and name[1:]
        }
        assert used
        assert not used & set(STAGES[number + 1 :]), stage
