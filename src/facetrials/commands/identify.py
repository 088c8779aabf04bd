"""`identify`: who in a gallery each probe photograph shows, by sparse representation."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import parallel_config
from PIL import Image
from sklearn.base import TransformerMixin
from sklearn.preprocessing import FunctionTransformer

from facetrials.images.photograph import read_photograph
from facetrials.images.sources import describe_skipped, list_photographs
from facetrials.models.sparse.classifier import MAX_GALLERY, SparseClassifier
from facetrials.models.sparse.coding import unit_rows
from facetrials.models.sparse.features import FEATURES, MOST_DIMENSIONS, make_features
from facetrials.study.errors import StudyError, some
from facetrials.study.files import replacing
from facetrials.study.parallel import parallel_map
from facetrials.study.progress import notice, track, working
from facetrials.study.tables import write_table

MOST_PIXELS = 96 * 84
COLUMNS = ("file", "identity", "residual_ratio", "sci", "decision", "known_identity")
_FEWEST_DIMENSIONS = 120  # by default, if the features have that many
_PROBES_AT_A_TIME = 512
_FILES_A_JOB = 32


@dataclass(frozen=True)
class _Gallery:
    shape: tuple[int, int]
    images: np.ndarray  # one in each row, scaled so that its features have length 1
    features: TransformerMixin
    classifier: SparseClassifier


def identify(
    gallery: str | Path,
    probes: str | Path,
    out: str | Path | None = None,
    *,
    threshold: float | None = None,
    robust: bool = False,
    features: str | None = None,
    dimensions: int | None = None,
    epsilon: float = 0.05,
    plot: Sequence[str] = (),
) -> pd.DataFrame:
    """One row for each probe, also written to `out` if that is given.

    Gallery and probes are folders or tables of cropped, aligned faces. A probe is accepted if its
    sparsity concentration index reaches `threshold`, by default 0.15 + 1/people, or 0.3 + 1/people
    if `robust`. The one used is in the table's `attrs["threshold"]`. `plot` names probes (or "all")
    whose solutions are drawn, in a folder beside `out`.
    """
    features = features.lower() if features else "pixels" if robust else "eigen"
    _check_options(threshold, robust, features, dimensions, epsilon)
    known = _listed(Path(gallery), ("file", "identity"))
    asked = _listed(Path(probes), ("file",))
    _check_gallery(Path(gallery), known)
    files = [Path(file) for file in asked["file"]]
    to_plot = _chosen_probes(files, [plot] if isinstance(plot, str) else plot)
    if out is not None:
        _check_output(Path(out), Path(gallery), Path(probes))
    elif to_plot:
        raise StudyError("Plots are saved beside the table. Name its file with `out`.")

    if threshold is None:
        # A stranger's index is higher among few people, and where an error term takes the rest.
        threshold = round((0.3 if robust else 0.15) + 1 / known["identity"].nunique(), 2)
    classifier = SparseClassifier(epsilon, robust=robust, threshold=threshold)
    fitted = _fit(known, features, dimensions, classifier)
    starts = range(0, len(files), _PROBES_AT_A_TIME)
    table = pd.concat([_decide(fitted, files[i : i + _PROBES_AT_A_TIME]) for i in starts])
    table = table.assign(known_identity=asked["identity"].to_numpy()).reset_index(drop=True)
    table.attrs["threshold"] = threshold
    if out is not None:
        write_table(Path(out), table)
        for row in track(to_plot, "Plotting"):
            name = re.sub(r"[^\w+-]+", "_", files[row].stem)[:80]
            _plot(fitted, table.loc[row], plots_folder(Path(out)) / f"{row + 1:04d}-{name}.png")
    return table


def plots_folder(out: Path) -> Path:
    return out.with_name(f"{out.stem}-plots")


def _check_options(
    threshold: float | None, robust: bool, features: str, dimensions: int | None, epsilon: float
) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise StudyError(f"--threshold is {threshold}. Give a number from 0 to 1.")
    if not 0 <= epsilon < 1:
        raise StudyError(f"--epsilon is {epsilon}. Give a number from 0 to under 1.")
    if features not in (*FEATURES, "pixels"):
        raise StudyError(f"--features is {features!r}. Choose {', '.join(FEATURES)} or pixels.")
    if robust and features not in ("pixels", "downsampled"):
        raise StudyError(
            f"--robust cannot use {features} features, which spread an occlusion over every "
            "dimension. Leave --features out, or choose downsampled."
        )
    if dimensions is not None and (dimensions < 2 or features == "pixels"):
        raise StudyError("--dimensions is at least 2, and needs --features other than pixels.")


def _listed(source: Path, required: Sequence[str]) -> pd.DataFrame:
    listing = list_photographs(source, required)
    for line in describe_skipped(listing.skipped):
        notice(f"{source}: {line}")
    return listing.table


def _check_gallery(source: Path, known: pd.DataFrame) -> None:
    if known["identity"].nunique() < 2:
        raise StudyError(f"{source} holds only one person. A gallery needs at least two.")
    if len(known) > MAX_GALLERY:
        raise StudyError(f"{source} has {len(known)} photographs; the limit is {MAX_GALLERY}.")


def _refuse_shared_pictures(known: pd.DataFrame, pictures: np.ndarray) -> None:
    """The solver would give either person all the weight, and so seem certain."""
    owners: dict[bytes, tuple[str, str]] = {}
    for file, person, picture in zip(known["file"], known["identity"], pictures, strict=True):
        other_file, other = owners.setdefault(picture.tobytes(), (file, person))
        if other != person and np.ptp(picture):
            raise StudyError(
                f"The gallery has the same picture as {other!r} ({other_file}) and as {person!r} "
                f"({file}). Keep one of them."
            )


def _check_output(out: Path, *sources: Path) -> None:
    if not out.exists():
        return
    if out.is_file() and not any(out.samefile(source) for source in sources):
        with out.open("rb") as file:
            if file.readline(200).strip() in (b"", ",".join(COLUMNS).encode()):
                return
    raise StudyError(f"{out} is an input, or not a table from `identify`. Name another with --out.")


def _chosen_probes(files: list[Path], names: Sequence[str]) -> list[int]:
    rows: set[int] = set()
    for name in names:
        parts = Path(name).parts
        found = {
            row
            for row, file in enumerate(files)
            if name in ("all", file.stem) or file.parts[-len(parts) :] == parts
        }
        if not found:
            examples = some((file.name for file in files), 3)
            raise StudyError(f"--plot {name}: no probe has that name. They are {examples}.")
        rows |= found
    return sorted(rows)


def _reduced(path: Path, shape: tuple[int, int] | None) -> Image.Image:
    """In grey, at `shape` or else at no more than the working size."""
    picture = read_photograph(path).convert("L")
    scale = min(1, np.sqrt(MOST_PIXELS / (picture.width * picture.height)))
    size = shape[::-1] if shape else (round(picture.width * scale), round(picture.height * scale))
    picture.info["proportions"] = picture.width / picture.height
    return picture.resize((max(size[0], 1), max(size[1], 1)), Image.Resampling.BOX)


def _reduce_all(shape: tuple[int, int] | None, files: list[Path]) -> list[Image.Image]:
    return [_reduced(file, shape) for file in files]


def _read(files: list[Path], shape: tuple[int, int] | None = None) -> np.ndarray:
    """Images × rows × columns. Without a shape, they take the commonest."""
    jobs = [files[i : i + _FILES_A_JOB] for i in range(0, len(files), _FILES_A_JOB)]
    with parallel_config(backend="threading"):  # a cluster's workers may not see this disk
        parts = parallel_map(partial(_reduce_all, shape), jobs, "Reading")
    pictures = [picture for part in parts for picture in part]
    [((width, height), _)] = Counter(picture.size for picture in pictures).most_common(1)
    stretched = [
        file.name
        for file, picture in zip(files, pictures, strict=True)
        if abs(picture.info["proportions"] * height / width - 1) > 0.05
    ]
    if stretched:
        notice(f"Stretched to the gallery's proportions, so not aligned with it: {some(stretched)}")
    return np.array([picture.resize((width, height)) for picture in pictures])


def _features(
    name: str,
    dimensions: int | None,
    shape: tuple[int, int],
    images: np.ndarray,
    people: np.ndarray,
) -> TransformerMixin:
    if name == "pixels":
        return FunctionTransformer().fit(images)
    # With as many dimensions as images, no solution is sparse and the index says little.
    usual = int(np.clip(len(images) // 3, _FEWEST_DIMENSIONS, MOST_DIMENSIONS))
    if name in ("random", "downsampled"):
        return make_features(name, dimensions or min(usual, images.shape[1]), shape).fit(images)
    features = make_features(name, dimensions, shape)
    if name == "eigen":
        features.set_params(centred=False)  # so that even a gallery of two is spanned
    features.fit(images, people)  # only now is it known how many axes there are
    features.components_ = features.components_[: dimensions or usual]
    return features


def _fit(
    known: pd.DataFrame, name: str, dimensions: int | None, classifier: SparseClassifier
) -> _Gallery:
    pictures = _read([Path(file) for file in known["file"]])
    _refuse_shared_pictures(known, pictures)
    shape, people = pictures.shape[1:], known["identity"].to_numpy(str)
    images = unit_rows(pictures.reshape(len(pictures), -1))
    with working("Learning the features"):
        features = _features(name, dimensions, shape, images, people)
        atoms = features.transform(images)
    lengths = np.linalg.norm(atoms, axis=1, keepdims=True)
    classifier.fit(atoms, people)
    images /= np.where(lengths > 0, lengths, 1)
    return _Gallery(shape, images, features, classifier)


def _decide(gallery: _Gallery, files: list[Path]) -> pd.DataFrame:
    images = _read(files, gallery.shape).reshape(len(files), -1)
    found = gallery.classifier.identify(gallery.features.transform(images))
    nobody = (np.ptp(images, axis=1) == 0) | ~found.coefficients.any(axis=1)
    columns = (
        [str(file) for file in files],
        np.where(nobody, "", found.labels),
        np.where(nobody, 1, found.residual_ratio).round(4),
        np.where(nobody, 0, found.concentration).round(6),
        np.where(found.accepted & ~nobody, "accept", "reject"),
    )
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=False)))


def _plot(gallery: _Gallery, row: pd.Series, path: Path) -> None:
    from facetrials.models.sparse.plots import probe_figure  # Matplotlib is slow to import

    classifier, file = gallery.classifier, Path(row["file"])
    probe = np.asarray(_reduced(file, gallery.shape), float)
    features = gallery.features.transform(probe.reshape(1, -1))
    found = classifier.identify(features)
    face = (np.linalg.norm(features) * found.coefficients @ gallery.images).reshape(probe.shape)
    rest = "Occlusion" if classifier.robust else "Unexplained"
    figure = probe_figure(
        f"{file.name[:60]}: {row['identity'][:40] or 'nobody'}, {row['decision']}ed\n"
        f"index {row['sci']:.2f}, residual ratio {row['residual_ratio']:.1f}",
        {"Probe": probe, "Recovered face": face, rest: np.abs(probe - face)},
        found.coefficients[0],
        classifier.atom_classes_,
        found.residuals[0],
        classifier.classes_.tolist(),
    )
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=110)
