"""A third task, in one file: are two faces that are shown together the same person?"""

import pandas as pd

from facetrials.designs.balance import add_foils, spread
from facetrials.designs.same_different import AnswerKeys
from facetrials.designs.task import Task
from facetrials.designs.trial import Phase, Picture, Trial
from facetrials.study.settings.experiment import Settings
from facetrials.study.settings.timing import Duration, Timing


class PairTiming(Timing):
    pair_ms: Duration


class SimultaneousSettings(Settings):
    timing: PairTiming
    keys: AnswerKeys = AnswerKeys()


class Simultaneous(Task):
    settings_type = SimultaneousSettings
    title = "Simultaneous matching"
    responses = {"same": "one person", "different": "two people"}
    test_columns = ("partner",)
    factors = ("condition", "answer")
    columns = {"partner": "The image beside the sample."}
    outcome = "different"
    threshold = None

    def design(self, faces, count, rng):
        picks = spread(faces.matches, 1, count // 2, [["condition"]], rng)
        triads = add_foils(picks, faces, self.settings.design.match_foils, rng)
        same = triads.assign(partner=triads["match"], answer="same")
        return pd.concat([same, triads.assign(partner=triads["foil"], answer="different")])

    def plan(self, items, rig, rng):
        timing, x_px = self.settings.timing, 100 * rig.magnification
        trials = []
        for item in items.itertuples():
            pair = (Picture(item.sample, -x_px), Picture(item.partner, x_px))
            phases = (
                Phase("fixation_ms", timing.fixation_ms),
                Phase("pair_ms", timing.pair_ms, pair, opens_response=True),
            )
            trials.append(Trial(item.item, phases, item.answer, target="different"))
        return trials

    def evidence(self, distance_to):
        return distance_to("partner")

    def target_is_correct(self, items):
        return (items["answer"] == "different").to_numpy()

    def same_person(self, items):
        return {"partner": ~self.target_is_correct(items)}


TASK = Simultaneous
