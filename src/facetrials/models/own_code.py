"""A lab's own model: a Python file that defines `distances(samples, tests, training)`."""

import ast
import runpy
import traceback
from contextlib import suppress
from pathlib import Path

from facetrials.models.inputs import Inputs
from facetrials.study.errors import StudyError
from facetrials.study.metrics import Floats

_WEIGHTS = (
    ".bin",
    ".h5",
    ".joblib",
    ".mat",
    ".npy",
    ".npz",
    ".onnx",
    ".pkl",
    ".pt",
    ".pth",
    ".safetensors",
)


def code_files(path: Path, root: Path) -> list[Path]:
    """The file, with the modules and weights that it names, beside it or in the study.

    Nothing is run.
    """
    files = [path]
    for file in files:  # which grows
        for name in _named_in(file) if file.suffix not in _WEIGHTS else ():
            places = (folder / name for folder in (file.parent, path.parent, root))
            files += [
                each for each in dict.fromkeys(places) if each.is_file() and each not in files
            ]
    return files


def _named_in(file: Path) -> list[str]:
    modules, weights = [], []
    with suppress(OSError, SyntaxError, ValueError):  # running the file will name these
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                modules += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                package = node.module or ""
                modules += [package, *(f"{package}.{alias.name}" for alias in node.names)]
            elif isinstance(node, ast.Constant) and str(node.value).endswith(_WEIGHTS):
                weights.append(str(node.value)[-200:])
    places = [module.strip(".").replace(".", "/") or "." for module in modules]
    return [place + ending for place in places for ending in (".py", "/__init__.py")] + weights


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
