import pytest

from facetrials.study.layout import Study


@pytest.mark.parametrize(
    ("settings", "has_trials", "imported"),
    [
        ("[import]", False, True),
        ("[timing]", True, False),
        ("", True, True),
        ("[models", True, True),
        ("", False, False),
    ],
)
def test_an_experiment_with_damaged_settings_is_known_as_imported_by_its_trials(
    tmp_path, settings, has_trials, imported
):
    study = Study(tmp_path)
    study.settings_file("x").parent.mkdir(parents=True)
    study.settings_file("x").write_text(settings)
    if has_trials:
        (study.imported / "x").mkdir(parents=True)
    assert study.is_imported("x") == imported
