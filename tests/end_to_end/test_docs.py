"""The manual's commands and examples run, and its links lead somewhere.

Each page's `bash` and `python` blocks run in order, in a fresh copy of the demo's study. A block
with a title is added to the file of that name. The block before one marked `output` must print its
lines. `console` blocks are only shown.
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
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]
ARCHITECTURE = ROOT / "docs" / "architecture.md"
BLOCK = re.compile(r'^```(\w+|text output)(?: title="(.+)")?\n([\s\S]*?)^```$', re.MULTILINE)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def steps_of(page):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return [block for block in blocks if block[1] or block[0] in ("bash", "python", "text output")]


def run_in_bash(commands, scratch):
    """Return what was printed, and stay in the folder that the commands end in."""
    script = f'{commands}pwd >"$0"'
    done = subprocess.run(["bash", "-ec", script, scratch], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, f"{commands}\n{done.stdout}{done.stderr}"
    os.chdir(scratch.read_text().strip())
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def demo_study(tmp_path_factory):
    root = tmp_path_factory.mktemp("docs") / "study"
    facetrials.demo(root)
    return root


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
@each([page for page in MANUAL if steps_of(page) and page != ARCHITECTURE])
def test_the_examples_run(page, request, tmp_path, monkeypatch, capsys):
    if "Rscript" in page.read_text("utf-8") and not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    monkeypatch.chdir(tmp_path)
    if page.name != "tutorial.md":  # which starts from nothing
        monkeypatch.chdir(shutil.copytree(request.getfixturevalue("demo_study"), "study"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names, printed = {}, ""  # later blocks may use the names of earlier ones
    for language, title, text in steps_of(page):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            with Path(title).open("a", encoding="utf-8") as file:
                file.write(text)
        elif language == "bash":
            printed = run_in_bash(text, tmp_path / "folder.txt")
        elif language == "python":
            exec(text, names)
            printed = capsys.readouterr().out
        else:
            assert text in printed


WITH_ALL_THREE = """
import sys
from importlib import import_module
from pathlib import Path

import tomlkit

import facetrials

for package in "images.transforms", "designs.tasks", "models":
    folder = Path("src/facetrials", *package.split(".")).resolve()
    import_module(f"facetrials.{package}").__path__.append(str(folder))

file = facetrials.new(sys.argv[1], "added", "simultaneous")
settings = tomlkit.parse(file.read_text("utf-8"))
settings.update(task="above-below", factors={"greys": {"all": {}, "four": {"posterise": 64}}})
settings["models"]["names"] = ["city-block"]
file.write_text(tomlkit.dumps(settings), "utf-8")
facetrials.simulate(sys.argv[1], "added", observers=8, model="city-block")
facetrials.analyze(sys.argv[1])
"""


@pytest.mark.slow
def test_a_transform_a_task_and_a_model_are_one_file_each(tmp_path):
    for _, title, text in steps_of(ARCHITECTURE):
        (tmp_path / title).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / title).write_text(text, "utf-8")
    study = facetrials.init(tmp_path / "study")
    subprocess.run([sys.executable, "-c", WITH_ALL_THREE, study], cwd=tmp_path, check=True)
    report = (study / "analysis" / "results" / "report.html").read_text("utf-8")
    for words in "posterised in steps of 64", "one face above another", "city-block predicts":
        assert words in report


@each(PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in MANUAL if f"(docs/{page.name})" not in readme] == []


def test_the_page_of_settings_is_current(tmp_path):
    script, fresh = ROOT / "docs" / "make_settings.py", tmp_path / "settings.md"
    subprocess.run([sys.executable, script, fresh], check=True)
    page = script.with_name("settings.md").read_text("utf-8")
    assert page == fresh.read_text("utf-8"), "Run: python docs/make_settings.py"


def test_the_reference_has_every_public_name():
    reference = (ROOT / "docs" / "python.md").read_text("utf-8")
    assert [name for name in facetrials.__all__ if not re.search(rf"`{name}\b", reference)] == []
    assert [name for name in facetrials.__all__ if not getattr(facetrials, name).__doc__] == []
