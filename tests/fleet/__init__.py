"""The example agents as real HTTP servers on one database, under real SDK clients."""

import pytest

pytest.register_assert_rewrite("tests.fleet.conversation", "tests.fleet.ledger")
