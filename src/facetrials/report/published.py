"""What Wilbraham et al. (2008) report, to show beside a lab's results and for no other use."""

from dataclasses import dataclass

from facetrials.study.settings.models import PAPER_MODELS

CITATION = (
    "Wilbraham, D. A., Christensen, J. C., Martinez, A. M., & Todd, J. T. (2008). Can low level "
    "image differences account for the ability of human observers to discriminate facial "
    "identity? Journal of Vision, 8(15):5. doi:10.1167/8.15.5"
)


@dataclass(frozen=True)
class Published:
    experiment: int
    tables: str
    observers: int
    accuracy: float
    d_prime: float | None
    rt_ms: float
    split_half_r2: float
    best_window_r2: str
    learning: str
    model_accuracy: dict[str, str]  # as printed
    model_r2: dict[str, str]  # as printed; * is the paper's own p < .01
    caution: str


def _by_model(printed: str) -> dict[str, str]:
    return dict(zip(PAPER_MODELS, printed.split(), strict=True))


# By the task's name.
PUBLISHED = {
    "match-to-sample": Published(
        experiment=1,
        tables="Tables 1 and 2",
        observers=29,
        accuracy=0.79,
        d_prime=None,
        rt_ms=938,
        split_half_r2=0.715,
        best_window_r2="≤ 0.22",
        learning="76% to 82%",
        model_accuracy=_by_model("0.68 0.72 0.71 0.78 0.74 0.72 0.72 0.68 0.72 0.76"),
        model_r2=_by_model("0.189* 0.039* 0.092* <0.001 0.072* 0.089* <0.001 0.085* 0.089* 0.156*"),
        caution="The paper gives people's accuracy as 79% in its text and 0.78 above its Table 1.",
    ),
    "same-different": Published(
        experiment=2,
        tables="Tables 3 and 4",
        observers=30,
        accuracy=0.72,
        d_prime=1.20,
        rt_ms=1098,
        split_half_r2=0.723,
        best_window_r2="0.28",
        learning="no reliable change",
        model_accuracy=_by_model("0.57 0.57 0.65 0.62 0.69 0.78 0.69 0.70 0.69 0.69"),
        model_r2=_by_model("<0.001 0.044* 0.135* <0.001 0.193* 0.199* 0.157* 0.222* 0.224* 0.102*"),
        caution="Its 78% correct and d′ of 1.19 for pixel-pca-cosine cannot both be right.",
    ),
}
