"""`design` for 2,000 items in 48 cells, from the start of the process to the last image."""

import sys
import tempfile
from pathlib import Path

from measure import facetrials_command

sys.path.insert(0, str(Path(__file__).parents[1]))
from studies import CONDITIONS, make_study, set_settings

import facetrials

FACTORS = """
[factors.orientation]
upright = {}
inverted = { rotate_deg = 180 }
[factors.band]
whole = {}
low = { low_pass_cpf = 8 }
middle = { band_pass_cpf = [8, 24] }
high = { high_pass_cpf = 24 }
[factors.noise]
none = {}
some = { noise_sd = 20 }
[factors.exposure]
brief = { sample_ms = 50 }
medium = { sample_ms = 200 }
long = { sample_ms = 650 }
"""
LIMIT_S = 10

STUDIES = {
    "the bundled 17 people in 6 conditions": facetrials.init,
    "100 people in 2 conditions": lambda root: make_study(
        root, test=100, training=0, conditions=CONDITIONS[:2], compress=True
    ),
}

slowest = 0
for faces, make in STUDIES.items():
    with tempfile.TemporaryDirectory() as folder:
        root = make(Path(folder) / "study")
        settings = facetrials.new(root, "large", "match-to-sample")
        settings.write_text(settings.read_text("utf-8") + FACTORS, "utf-8")
        set_settings(root, "large", blocks=100)
        seconds, peak_mb = facetrials_command(root, "design", "large")
        drawn = len(list(root.glob("stimuli/images/*--*.png")))
        print(f"{faces}: {drawn} images drawn, {seconds:.1f} s, {peak_mb:.0f} MB")
        slowest = max(slowest, seconds)
sys.exit(f"That is over {LIMIT_S} s." if slowest > LIMIT_S else 0)
