import pytest

from tests.support import samples


@pytest.fixture
def ids(database, old):
    """Makes `database` a 0.3 database with a few tasks."""
    return samples.fill(database, 3, old=old)


@pytest.fixture
async def other(server):
    """A second, empty database."""
    with server.database() as database:
        yield database
        await database.dispose_engines()
