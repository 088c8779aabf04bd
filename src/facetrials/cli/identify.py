"""The command that identifies photographs by sparse representation."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from facetrials.cli.study import Scheduler


def identify(
    gallery: Annotated[
        Path, Argument(help="A folder with a subfolder for each person, or a file,identity table.")
    ],
    probes: Annotated[Path, Argument(help="A folder, or a table with a file column.")],
    out: Annotated[Path, Option(help="The table to write.")] = Path("identities.csv"),
    threshold: Annotated[
        float | None,
        Option(
            help="Reject a probe whose sparsity concentration index is lower. "
            "Default: 0.15 + 1/people, or 0.3 + 1/people with --robust."
        ),
    ] = None,
    robust: Annotated[bool, Option("--robust", help="Allow for occlusion.")] = False,
    features: Annotated[
        str | None,
        Option(
            help="eigen, laplacian, random, downsampled, fisher or pixels. "
            "Default: eigen, or pixels with --robust."
        ),
    ] = None,
    dimensions: Annotated[
        int | None, Option(help="Of the features. Default: suited to the gallery, up to 504.")
    ] = None,
    epsilon: Annotated[float, Option(help="The misfit allowed, as a share of the probe.")] = 0.05,
    plot: Annotated[
        list[str] | None,
        Option(metavar="PROBE", help="Draw the solution of this file name, or of 'all'."),
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Say who in the gallery each probe shows, or that it shows none of them.

    The faces must be cropped and aligned alike.
    """
    from facetrials.commands.identify import identify
    from facetrials.identification.output import plots_folder

    table = identify(
        gallery,
        probes,
        out,
        threshold=threshold,
        robust=robust,
        features=features,
        dimensions=dimensions,
        epsilon=epsilon,
        plot=plot or (),
    )
    accepted, threshold = (table["decision"] == "accept").sum(), table.attrs["threshold"]
    print(f"Accepted {accepted} of {len(table)} probes, whose index reaches {threshold}.")
    print(f"Wrote {out}.")
    if plot:
        print(f"The plots are in {plots_folder(out)}.")
