import sys
from contextlib import closing

import pytest
from cryptography.fernet import Fernet

from tests.fleet.clients import Client
from tests.fleet.fleet import Fleet
from tests.fleet.ledger import Ledger
from tests.fleet.webhooks import Webhooks
from tests.support import sdk


@pytest.fixture(scope="session")
def old_client():
    with closing(Client(sdk.sdk_python(sdk.OLD), "client_v03")) as client:
        yield client


@pytest.fixture(scope="session")
def new_client():
    with closing(Client(sys.executable, "client_v1")) as client:
        yield client


@pytest.fixture(scope="session")
def webhooks():
    with closing(Webhooks()) as receiver:
        yield receiver


@pytest.fixture
def secrets():
    """The environment that agents and commands share: push configs are encrypted."""
    return {"A2A_DB_ENCRYPTION_KEY": Fernet.generate_key().decode()}


@pytest.fixture
def fleet(database, secrets, tmp_path):
    settings = {"DATABASE_URL": database.url, **secrets}
    with closing(Fleet(sdk.sdk_python(sdk.OLD), sys.executable, tmp_path, settings)) as fleet:
        yield fleet


@pytest.fixture
def ledger(old_client, new_client, webhooks):
    return Ledger(old_client, new_client, webhooks)
