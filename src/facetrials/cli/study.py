"""Commands that set a study up."""

from pathlib import Path
from typing import Annotated

import typer

AnyExperiment = Annotated[
    str | None, typer.Argument(help="A folder in experiments/. Default: all.", show_default=False)
]
OneExperiment = Annotated[str, typer.Argument(help="A folder in experiments/.")]


def _join_cluster(context: typer.Context, address: str | None) -> None:
    if address:
        import facetrials

        context.with_resource(facetrials.cluster(address))


Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="Send parallel work to a Dask cluster.", callback=_join_cluster
    ),
]


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")]) -> None:
    """Make a new study, with both experiments and the bundled faces."""
    import facetrials

    print(f"Made a study in {facetrials.init(folder)}. Go there, and try `facetrials check`.")


def new(
    name: Annotated[str, typer.Argument(help="The new folder in experiments/.")],
    template: Annotated[
        str,
        typer.Option(
            "--from",
            metavar="TEMPLATE",
            help="match-to-sample, same-different, sequential, simultaneous, lineup, inversion "
            "or exposure.",
        ),
    ],
) -> None:
    """Add an experiment to the study, from a commented template."""
    import facetrials

    path = facetrials.new(".", name, template)
    print(f"Made {path}. Edit it if you like, and try `facetrials check {name}`.")


def design(experiment: AnyExperiment = None) -> None:
    """Choose each experiment's items, and audit their balance."""
    import facetrials

    print("\n\n".join(str(audit) for audit in facetrials.design(".", experiment)))


def distances(
    experiment: AnyExperiment = None,
    run_code: Annotated[
        bool, typer.Option("--run-code", help="Run the Python files named in [models.code].")
    ] = False,
    scheduler: Scheduler = None,
) -> None:
    """Write every model's distance for every sample and test image."""
    import facetrials

    for name, table in facetrials.distances(".", experiment, run_code=run_code).items():
        print(
            f"analysis/distances/{name}.csv: {len(table.matrices)} models, "
            f"{len(table.samples)} samples × {len(table.tests)} tests"
        )
        for space, weights in table.pca.items():
            print(
                f"  {space}: {len(weights.explained)} components explain "
                f"{weights.explained.sum():.1%} of the training variance"
            )


def check(
    experiment: AnyExperiment = None,
    rig: Annotated[str | None, typer.Option(help="A rig's name. Default: all.")] = None,
) -> None:
    """Validate the study, show each trial's timeline in frames, and draw every cell and page."""
    import facetrials

    checked = facetrials.check(".", experiment, rig)
    warnings = dict.fromkeys(f"Warning: {text}" for each in checked for text in each.warnings)
    print(*checked, *(warnings or ["No problems found."]), sep="\n\n")


def read_effects(options: list[str] | None) -> dict[str, float]:
    """From each `--effect FACTOR=LEVEL:CHANGE`."""
    planted = [text.rpartition(":") for text in options or []]
    try:
        return {cell: float(change) for cell, _, change in planted}
    except ValueError:
        problem = "end each with :CHANGE, as in :-0.1"
        raise typer.BadParameter(problem, param_hint="--effect") from None
