"""The fixtures that all tests share."""

import pytest
from hypothesis import HealthCheck, settings

from tests.support import sdk, skips
from tests.support.driver import Driver
from tests.support.servers import ENGINES
from tests.support.servers.base import NetworkServer
from tests.support.servers.pool import ServerPool

settings.register_profile(
    "quick", derandomize=True, max_examples=60, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=5000)
settings.load_profile("quick")


def pytest_configure(config):
    config.addinivalue_line("markers", "engines(*names): run on these database engines only")
    config.pluginmanager.register(skips)


def pytest_generate_tests(metafunc):
    if "engine_name" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("engines")
        metafunc.parametrize("engine_name", marker.args if marker else ENGINES)


@pytest.fixture(scope="session")
def servers():
    with ServerPool() as pool:
        yield pool


@pytest.fixture
def server(servers, engine_name):
    return servers[engine_name]


@pytest.fixture
async def database(server):
    with server.database() as database:
        yield database
        if isinstance(server, NetworkServer):
            # The test may have left it stopped.
            server.start()
        await database.dispose_engines()


@pytest.fixture(scope="session")
def old_process():
    with Driver(sdk.OLD) as driver:
        yield driver


@pytest.fixture(scope="session")
def stock_process():
    with Driver(sdk.STOCK) as driver:
        yield driver


@pytest.fixture
def old(old_process):
    """a2a-sdk 0.3 in another process."""
    yield old_process
    old_process.close_stores()


@pytest.fixture
def stock(stock_process):
    """a2a-sdk 1.x in another process, with nothing of ours imported."""
    yield stock_process
    stock_process.close_stores()
