"""The study that release 0.2.0 wrote."""

from stored_formats.promises import StoredStudy


class TestFormat2(StoredStudy, version=2, with_intake="inversion"):
    pass
