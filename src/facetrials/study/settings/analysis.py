"""The `[analysis]` table: further factors, exclusion rules, and how much resampling is done."""

from pydantic import Field

from facetrials.study.settings.section import Section


class AnalysisSettings(Section):
    factors: list[str] = []  # further columns to break results down by

    exclude_unfinished: bool = True
    exclude_at_chance: bool = True
    max_miss_share: float = Field(0.2, ge=0, le=1)
    max_dropped_frames: int = Field(2, ge=0)
    min_rt_ms: float = Field(0, ge=0)
    exclude_participants: list[str] = []

    seed: int = Field(2008, ge=0)
    permutations: int = Field(1000, ge=100, le=100_000)
    bootstraps: int = Field(1000, ge=100, le=100_000)
    sampled_splits: int = Field(10_000, ge=100, le=1_000_000)
    windows: bool = True
    window_permutations: int = Field(200, ge=0, le=100_000)
