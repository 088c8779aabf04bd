"""Every public name, and all that it returns, is documented in numpydoc form as it really is."""

import dataclasses
import inspect
import re
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import get_args

import pytest
from typer.testing import CliRunner

import facetrials
from facetrials.cli import app

HEADING = re.compile(r"^([A-Z][\w ]+)\n-{3,}\n", re.MULTILINE)


def sections(documented):
    _, *parts = HEADING.split(inspect.cleandoc(documented.__doc__ or ""))
    return dict(zip(parts[::2], parts[1::2], strict=True))


def described(section):
    """The names that head an indented description, as `a, b` or `a : int` do."""
    entries = re.findall(r"^(\S.*)\n +\S", section, re.MULTILINE)
    return [name.strip(" *") for entry in entries for name in entry.partition(":")[0].split(",")]


def parameter_faults(documented):
    wanted = [name for name in inspect.signature(documented).parameters if name != "self"]
    found = described(sections(documented).get("Parameters", ""))
    return [] if sorted(found) == sorted(wanted) else [f"takes {wanted}, but describes {found}"]


def function_faults(function):
    if not function.__doc__:
        return ["has no docstring"]
    returns = inspect.signature(function).return_annotation not in (None, "None")
    explained = bool(sections(function).keys() & {"Returns", "Yields"})
    faults = ["its Returns section is missing, or not needed"] if returns != explained else []
    return parameter_faults(function) + faults


def class_faults(kind):
    """A field is described with its class. So is a property, unless it has a docstring."""
    own = sections(kind)
    listed = set(described(own.get("Attributes", "") + own.get("Parameters", "")))
    if dataclasses.is_dataclass(kind):
        fields, faults = [field.name for field in dataclasses.fields(kind)], []
        faults += [f"describes {name}, which it lacks" for name in listed - {*fields, *dir(kind)}]
    else:
        fields = getattr(kind, "_fields", [])
        faults = parameter_faults(kind) if "__init__" in vars(kind) else []
    missing = [name for name in fields if name not in listed and name[0] != "_"]
    for name, member in vars(kind).items():
        if name[0] == "_" or name in listed:
            continue
        if isinstance(member, property | cached_property):
            missing += [] if member.__doc__ else [name]
        elif inspect.isroutine(member) and is_ours(member):
            faults += [f"{name}: {fault}" for fault in function_faults(getattr(kind, name))]
    return faults + ([f"does not describe {missing}"] if missing else [])


def is_ours(named):
    return (getattr(named, "__module__", None) or "").startswith("facetrials.")


def our_classes_in(annotation):
    inner = [kind for each in get_args(annotation) for kind in our_classes_in(each)]
    return [annotation] if inspect.isclass(annotation) and is_ours(annotation) else inner


def faults_of(public):
    if inspect.isclass(public):
        own, functions = class_faults(public), filter(inspect.isfunction, vars(public).values())
    else:
        own, functions = function_faults(public), [public]
    annotations = [inspect.signature(function).return_annotation for function in functions]
    returned = [kind for annotation in annotations for kind in our_classes_in(annotation)]
    of_results = [f"{kind.__name__} {fault}" for kind in returned for fault in class_faults(kind)]
    return own + of_results


@pytest.mark.parametrize("name", facetrials.__all__)
def test_a_public_name_describes_its_parameters_and_results(name):
    assert faults_of(getattr(facetrials, name)) == []


def test_the_reference_lists_every_public_name():
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text("utf-8")
    assert [name for name in facetrials.__all__ if not re.search(rf"`{name}[(`]", page)] == []


def test_a_docstring_that_has_drifted_from_its_signature_is_noticed():
    def add(first, second) -> int:
        """Add.

        Parameters
        ----------
        first, third
            Numbers.
        """

    assert function_faults(add) == [
        "takes ['first', 'second'], but describes ['first', 'third']",
        "its Returns section is missing, or not needed",
    ]


def test_the_command_line_gives_its_version():
    printed = CliRunner().invoke(app, ["--version"]).output
    assert printed == f"facetrials {version('facetrials')}\n"
