"""Imports run one way. Those inside functions, and those for type checking alone, count too."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import lipwire
import lipwire_host

# Each line may import those above it. The parts that share a line do not import each other.
LAYERS = {
    "lipwire": """
        kernel_cache zips
        arrays errors names sound
        events text
        model
        faces linear video
        frontend scoring soundtrack
        audio decoding
        activity clips self_test ticks
        recognizer
        journal
        service
        __init__
        agent
    """,
    "lipwire_host": """
        __init__ files progress recordings replay resources tflite
        language locating methods synthetic trials
        export recognizers
        show summary training
        comparison
        api demo evaluation remote viseme_stream
        project
        enrolment review
        talk
        studio
        cli
    """,
}
SOURCES = {
    ".".join(source.relative_to(folder.parent).with_suffix("").parts): source
    for folder in (Path(lipwire.__file__).parent, Path(lipwire_host.__file__).parent)
    for source in folder.rglob("*.py")
}


def imports_of(source):
    for node in ast.walk(ast.parse(source.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def module_of(name):
    """One of `SOURCES`, or else the name of a library."""
    own = [candidate for candidate in (name, f"{name}.__init__") if candidate in SOURCES]
    return own[0] if own else module_of(name.rpartition(".")[0]) if "." in name else name


@pytest.fixture(scope="module")
def imports():
    return {module: set(map(module_of, imports_of(source))) for module, source in SOURCES.items()}


def part_of(module):
    return ".".join(module.split(".")[:2])


def test_the_runtime_needs_no_host_library(imports):
    used = {
        name.split(".")[0] for module in SOURCES if module.startswith("lipwire.") for name in imports[module]
    }
    assert "numba" in used
    assert not used & {"lipwire_host", "scipy", "pywt", "cv2", "pickle"}


def test_a_part_imports_only_earlier_layers(imports):
    layers = [
        [f"{package}.{part}" for part in line.split()]
        for package, lines in LAYERS.items()
        for line in lines.splitlines()
    ]
    height = {part: number for number, layer in enumerate(layers) for part in layer}
    assert height.keys() == set(map(part_of, SOURCES))
    upward = [
        f"{module} imports {used}"
        for module in SOURCES
        for used in imports[module] & SOURCES.keys()
        if part_of(used) != part_of(module) and height[part_of(used)] >= height[part_of(module)]
    ]
    assert not upward


def test_no_modules_import_each_other_in_a_circle(imports):
    assert "lipwire.decoding.spotter" in imports["lipwire.recognizer"]
    TopologicalSorter(imports).prepare()  # raises CycleError, which names the circle
