"""The whole journey under live traffic and seeded faults. `python -m tests.faults --help` runs more of them."""

import pytest

pytest.register_assert_rewrite("tests.faults.journey", "tests.faults.stage", "tests.faults.witness")
