"""The manual's commands and examples run, and its links lead somewhere.

Each page's `bash` and `python` blocks run in order, in a fresh copy of the demo's study. A block
with a title is added to the file of that name. `console` blocks are only shown.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import facetrials

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+)")?\n([\s\S]*?)^```$', re.MULTILINE)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def steps_of(page):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return [block for block in blocks if block[1] or block[0] in ("bash", "python")]


@pytest.fixture(scope="module")
def demo_study(tmp_path_factory):
    root = tmp_path_factory.mktemp("docs") / "study"
    facetrials.demo(root)
    return root


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
@pytest.mark.parametrize("page", [p for p in PAGES[1:] if steps_of(p)], ids=lambda p: p.name)
def test_the_examples_run(page, demo_study, tmp_path):
    if "Rscript" in page.read_text("utf-8") and not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    root = shutil.copytree(demo_study, tmp_path / "study")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables, python_so_far = os.environ | {"PATH": path, "MPLBACKEND": "agg"}, ""
    for language, title, text in steps_of(page):
        if title:
            (root / title).parent.mkdir(parents=True, exist_ok=True)
            with (root / title).open("a", encoding="utf-8") as file:
                file.write(text)
            continue
        if language == "python":
            python_so_far += text  # later blocks may use the names of earlier ones
        line = ["bash", "-ec", text] if language == "bash" else ["python", "-c", python_so_far]
        done = subprocess.run(line, cwd=root, env=variables, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, f"{text}\n{done.stdout}{done.stderr}"


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_reference_has_every_public_name():
    reference = (ROOT / "docs" / "python.md").read_text("utf-8")
    assert [name for name in facetrials.__all__ if not re.search(rf"`{name}\b", reference)] == []
    assert [name for name in facetrials.__all__ if not getattr(facetrials, name).__doc__] == []
