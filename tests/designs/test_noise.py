from studies import make_study, set_settings

import facetrials
from facetrials.designs.experiment import Experiment


def test_one_photograph_is_never_shown_twice_in_the_same_noise(tmp_path):
    root = make_study(tmp_path / "study", test=3, practice=2, training=0, conditions=["neutral"])
    with facetrials.new(root, "noisy", "sequential").open("a", encoding="utf-8") as file:
        file.write("\n[factors.noise]\nstrong = { noise_sd = 40 }\n")
    set_settings(root, "noisy", conditions='["neutral"]')
    facetrials.design(root, "noisy")
    same = Experiment.open(root, "noisy").items.query("answer == 'same'")
    assert len(same) == 3 and (same["sample"] != same["test"]).all()
