"""The commands that decide what is shared."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def export(
    layout: Annotated[str, Argument(metavar="bids|psych-ds", help="The standard to follow.")],
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder.")],
    experiment: Annotated[str | None, Option(help="Only this experiment.")] = None,
    source: Annotated[
        str | None,
        Option(help="participant, rehearsal or simulated. Default: the first that there is."),
    ] = None,
    photographs: Annotated[
        bool, Option("--photographs", help="Add the face images, if you may share them.")
    ] = False,
    free_text: Annotated[
        bool,
        Option("--free-text", help="Add typed answers, the texts shown and extra item columns."),
    ] = False,
    dates: Annotated[bool, Option("--dates", help="Add when each session began.")] = False,
) -> None:
    """Write the trials as a BIDS or Psych-DS dataset for sharing."""
    import facetrials

    extras = {"photographs": photographs, "free_text": free_text, "dates": dates}
    made = facetrials.export(".", layout, folder, experiment=experiment, source=source, **extras)
    print(f"Exported to {made}. Add the authors and a licence to its dataset_description.json.")


def withdraw(
    participant: Annotated[str, Argument(metavar="ID", help="The participant's id.")],
    experiment: Annotated[
        str | None, Option(help="Only from this one, if others gave the id to someone else.")
    ] = None,
) -> None:
    """Leave a participant who withdrew out of every analysis and export."""
    from facetrials.commands.withdraw import withdraw

    print(
        f"{participant} has withdrawn from {', '.join(withdraw('.', participant, experiment))}.\n"
        "Their files are still in participants/, and earlier results and exports still hold their "
        "data. Run `facetrials analyze` again, and make any export again."
    )
