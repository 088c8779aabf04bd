"""What the tests of every frozen format share."""

import pytest

pytest.register_assert_rewrite("stored_formats.promises")
