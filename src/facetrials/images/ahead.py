"""Having a second process draw or read images that will be needed soon.

Each function gives another, which is to be called before the images are used.
"""

from collections.abc import Callable
from functools import cache, partial

from facetrials.images.derived import StimulusFiles, in_jobs
from facetrials.study.images import Pixels, read_png, remember
from facetrials.study.layout import Study
from facetrials.study.second_process import begin, finish, is_running


def draw_ahead(study: Study, images: list[str]) -> Callable[[], None]:
    """Only those that have no file, and none without a second process."""
    files = StimulusFiles(study)
    wanted = [image for image in images if is_running() and not study.image_file(image).exists()]
    jobs = [begin(partial(files.encode, job)) for job in in_jobs(wanted)]
    return cache(lambda: StimulusFiles(study).store(finish(jobs)))


def read_ahead(study: Study, images: list[str]) -> Callable[[], None]:
    jobs = [begin(partial(_read, study, job)) for job in in_jobs(images)]

    def take() -> None:
        for job in finish(jobs):
            for png, pixels in job:
                remember(png, pixels)

    return cache(take)


def _read(study: Study, images: list[str]) -> list[tuple[bytes, Pixels]]:
    return [read_png(study, image) for image in images]
