"""One trial as a strip of screens."""

from PIL import Image, ImageDraw, ImageFont

from facetrials.designs.experiment import Experiment
from facetrials.designs.placement import place
from facetrials.designs.trial import Phase, Trial
from facetrials.study.images import read_image
from facetrials.study.settings.rig import Rig

_PANEL_PX, _MARGIN_PX, _CAPTION_PX = 320, 12, 48


def phase_title(phase: Phase) -> str:
    return phase.name.removesuffix("_ms").replace("_", " ")


def _panel(experiment: Experiment, phase: Phase, rig: Rig) -> Image.Image:
    screen = Image.new(
        "L", (rig.width_px, rig.height_px), experiment.settings.display.background_grey
    )
    for picture in phase.pictures:
        box = place(picture, rig)
        image = Image.fromarray(read_image(experiment.study, picture.image))
        size = (box.right - box.left, box.bottom - box.top)
        screen.paste(image.resize(size, Image.Resampling.NEAREST), box)
    panel = screen.resize((_PANEL_PX, round(_PANEL_PX * rig.height_px / rig.width_px)))
    if not phase.pictures:
        ink = 255 * (experiment.settings.display.background_grey < 100)
        centre = (panel.width / 2, panel.height / 2)
        ImageDraw.Draw(panel).text(centre, "+", ink, ImageFont.load_default(24), "mm")
    return panel


def storyboard(experiment: Experiment, trial: Trial, rig: Rig) -> Image.Image:
    phases = [phase for phase in trial.phases if phase.duration_ms]
    panels = [_panel(experiment, phase, rig) for phase in phases]
    step, bottom = _PANEL_PX + _MARGIN_PX, _MARGIN_PX + panels[0].height
    sheet = Image.new(
        "L", (step * len(panels) + _MARGIN_PX, bottom + _CAPTION_PX + _MARGIN_PX), 255
    )
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    for index, (phase, panel) in enumerate(zip(phases, panels, strict=True)):
        left, frames = _MARGIN_PX + index * step, rig.frames(phase.duration_ms)
        sheet.paste(panel, (left, _MARGIN_PX))
        caption = f"{phase_title(phase)}: {phase.duration_ms:g} ms, {frames} frames"
        if phase.opens_response:
            caption += "\nanswers count from here"
        pen.text((left, bottom + 6), caption, 0, font)
    if (experiment.manifest["origin"] == "rendered").any():
        pen.text((_MARGIN_PX, bottom + 26), "The faces are rendered, of no real person.", 90, font)
    return sheet
