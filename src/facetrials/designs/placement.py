"""Where a picture falls on a rig's screen."""

from collections.abc import Iterable
from typing import NamedTuple

from facetrials.designs.trial import Picture, Trial
from facetrials.study.errors import StudyError
from facetrials.study.images import image_size
from facetrials.study.layout import MASK_ID
from facetrials.study.settings.rig import Rig


class Box(NamedTuple):
    """Whole screen pixels from the top left. Right and bottom are just outside."""

    left: int
    top: int
    right: int
    bottom: int

    def holds(self, other: "Box") -> bool:
        across = self.left <= other.left and other.right <= self.right
        return across and self.top <= other.top and other.bottom <= self.bottom


def place(picture: Picture, rig: Rig) -> Box:
    width, height = (side * rig.magnification for side in image_size(picture.image))
    left = (rig.width_px - width) // 2 + picture.x_px
    top = (rig.height_px - height) // 2 - picture.y_px
    return Box(left, top, left + width, top + height)


def require_room(trials: Iterable[Trial], rig: Rig, rig_name: str) -> None:
    """Refuse trials with a face that is partly off the screen, or that a mask would not cover."""
    screen = Box(0, 0, rig.width_px, rig.height_px)
    for trial in trials:
        pictures = [picture for phase in trial.phases for picture in phase.pictures]
        masks = [place(p, rig) for p in pictures if MASK_ID.fullmatch(p.image)]
        for face in (place(p, rig) for p in pictures if not MASK_ID.fullmatch(p.image)):
            if not all(box.holds(face) for box in (screen, *masks)):
                raise StudyError(
                    f"On the rig {rig_name}, a face would reach beyond the "
                    f"{'mask' if screen.holds(face) else 'screen'}. Bring the faces closer to the "
                    "centre under [display] in experiment.toml, or check the rig's sizes."
                )
