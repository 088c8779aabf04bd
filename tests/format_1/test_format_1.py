"""The study that release 0.1.0 wrote, and the experiments that it shipped."""

import pandas as pd
import pytest
from stored_formats import scripted
from stored_formats.promises import StoredStudy
from stored_formats.scripted import MTS, SD
from studies import set_settings

import facetrials


class TestFormat1(StoredStudy, version=1, with_intake=SD):
    @pytest.mark.slow
    def test_a_column_of_the_list_that_sessions_ran_without_is_passed_over(self, old, capsys):
        path = old / "experiments" / MTS / "items.csv"
        pd.read_csv(path).assign(sample_ms=50).to_csv(path, index=False)
        (results,) = facetrials.analyze(old, MTS)
        assert results.summary.accuracy > 0 and "sample_ms" not in results.dataset.items
        assert "sample_ms had no effect on the sessions" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("experiment", [MTS, SD])
def test_the_shipped_experiments_keep_their_items_pixels_and_protocol(tmp_path, experiment):
    root = facetrials.init(tmp_path / "study")
    set_settings(root, experiment, names='["pixels-cosine"]')  # the others only take time
    assert scripted.bundled_design(root, experiment) == TestFormat1.frozen["bundled"][experiment]
