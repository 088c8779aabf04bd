"""When two spellings are one name. Typists, spreadsheets and file systems each respell a little."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

READ_AS_MISSING = frozenset({  # by pandas.read_csv, and "NA" by R
    "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN",
    "<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null",
})  # fmt: skip

# What a spreadsheet saves in place of a value: #NAME? for -happy, and 1.23E+15 for a long id.
SPREADSHEET_ERROR = re.compile(r"#[¿¡]?[A-ZА-Я][A-ZА-Я/]+0?[!?]|Err:\d{3}")
ROUNDED_ID = re.compile(r"\d([.,]\d+)?[eE]\+\d+")

_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_NUMBER = re.compile(r"[+-]?([0-9]*[.,])?[0-9]+([eE][+-]?[0-9]{1,3})?")


def plain_text(text: str) -> str:
    """Text as it looks: one form of each accent, single spaces, and nothing invisible."""
    return unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", text).split()))


def column_name(cell: str) -> str:
    """The same for `Reaction Time`, `reaction-time` and `reaction_time`."""
    return re.sub(r"[\s-]+", "_", plain_text(cell).lower())


def spelling_key(label: str) -> str:
    """The same for `Left light`, `left_light` and `left-light.`, and for `007`, `7` and `7.0`."""
    key = unicodedata.normalize("NFKC", plain_text(label)).casefold().rstrip(".")
    key = re.sub(r"(?<=[^\W\d_])[ _-]+(?=[^\W\d_])", " ", key)  # beside a digit, - may be a sign
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", key)


def as_number(label: str) -> Decimal | None:
    """The value of a label such as `0.50`, which a spreadsheet may have saved as `0,5`."""
    return Decimal(label.replace(",", ".")) if _NUMBER.fullmatch(label) else None


def commonest_spellings(labels: Iterable[str]) -> dict[str, str]:
    """Each label -> its commonest spelling. Of those that are as common, the one in lower case."""
    counts = Counter(labels)
    rarest_first = sorted(counts, key=lambda label: (counts[label], -len(label), label))
    chosen = {spelling_key(label): label for label in rarest_first}
    return {label: chosen[spelling_key(label)] for label in counts}
