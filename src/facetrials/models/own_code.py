"""A lab's own model: a Python file that defines `distances(samples, tests, training)`."""

import ast
import runpy
import traceback
from contextlib import suppress
from pathlib import Path

from facetrials.models.inputs import Inputs
from facetrials.study.errors import StudyError
from facetrials.study.metrics import Floats


def code_files(path: Path, root: Path) -> list[Path]:
    """The file, and the modules beside it or in the study that it imports. Nothing is run."""
    files = [path]
    for file in files:  # which grows
        for module in _imported(file):
            for folder in (file.parent, path.parent, root):
                place = folder.joinpath(*module.split("."))
                found = (place.with_name(f"{place.name}.py"), place / "__init__.py")
                files += [each for each in found if each.is_file() and each not in files]
    return files


def _imported(file: Path) -> list[str]:
    modules = []
    with suppress(OSError, SyntaxError, ValueError):  # running the file will name these
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                modules += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                package = node.module or ""
                modules += [package, *(f"{package}.{alias.name}" for alias in node.names)]
    return modules


def code_distances(path: Path, inputs: Inputs) -> Floats:
    images = (inputs.samples.copy(), inputs.tests.copy(), inputs.training.images.copy())
    try:
        names = runpy.run_path(str(path))
        if callable(names.get("distances")):
            result: Floats = names["distances"](*images)
            return result
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        place = f"{path}{lines[-1] if lines else ''}"
        raise StudyError(f"{place} failed with {type(error).__name__}: {error}") from error
    raise StudyError(f"{path} must define a function distances(samples, tests, training).")
