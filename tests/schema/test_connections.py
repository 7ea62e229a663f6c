"""URLs as people write them, TLS and PgBouncer."""

import asyncio
from urllib.parse import quote

import asyncpg
import pytest

from a2a_db import api
from a2a_db.db import urls
from tests.schema.helpers import SERVERS, assert_complete, target
from tests.support.servers.tls import write_certificates

SPELLINGS = {
    "sqlite": ["sqlite", "sqlite+pysqlite", "sqlite+aiosqlite"],
    "postgresql": ["postgres", "postgresql", "postgresql+psycopg2", "postgresql+psycopg", "POSTGRESQL"],
    "mysql": ["mysql", "mysql+pymysql", "mysql+mysqldb", "mysql+asyncmy"],
    "mariadb": ["mariadb", "mysql", "mariadb+pymysql", "mariadb+mariadbconnector"],
}
PASSWORDS = ["Xq1@Zk9", "Xq1%Zk9", "Xq1@Zk9@%zz", "Xq1/Zk9", "Xq1#Zk9?", "Xq1:Zk9@", "Xq1@Zk9/Zk9", "Xq1@Zk9?Zk9=Zk9"]


async def test_every_spelling(database):
    await api.expand(target(database))
    for scheme in SPELLINGS[database.engine_name]:
        assert (await api.current(api.Target(f" {scheme}://{database.url.partition('://')[2]}\n"))).ready


@pytest.mark.parametrize("password", PASSWORDS)
@pytest.mark.parametrize("user", ["me", "me@server"])
@pytest.mark.parametrize("end", ["/agents", "/agents?application_name=job@night"])
def test_raw_characters_in_a_password(user, password, end):
    for spelled in (password, quote(password, safe="")):
        url = urls.parse(f"postgresql://{user}:{spelled}@127.0.0.1:1{end}")
        assert (url.username, url.password, url.host, url.database) == (user, password, "127.0.0.1", "agents")


@pytest.mark.parametrize("login", ["", "me@"])
@pytest.mark.parametrize("host", ["127.0.0.1", "[::1]"])
def test_an_at_sign_in_the_query_is_no_login(login, host):
    url = urls.parse(f"mysql://{login}{host}:1/agents?ssl-ca=/home/me@work/ca.pem")
    assert (url.password, url.host, url.query) == (None, host.strip("[]"), {"ssl-ca": "/home/me@work/ca.pem"})


@pytest.mark.parametrize(
    "url", ["me:Zk9@127.0.0.1/db", "oracle://me:Zk9@127.0.0.1/db", "mysql://me:Zk9/db", "sqlite://"]
)
async def test_a_url_that_cannot_be_used_is_not_echoed(url):
    with pytest.raises(api.UsageError) as raised:
        await api.current(api.Target(url))
    assert "Zk9" not in str(raised.value)


@pytest.mark.engines("postgresql", "mysql")
def test_a_password_is_in_no_output(database):
    server, password = database.server, "Xq1@Zk9%zz"
    if database.engine_name == "postgresql":
        grants = [f"ALTER ROLE {{user}} PASSWORD '{password}'", "GRANT ALL ON SCHEMA public TO {user}"]
    else:
        grants = [f"ALTER USER {{user}} IDENTIFIED BY '{password}'", "GRANT ALL ON {database}.* TO {user}"]
    user = server.create_user(database, *grants)
    for given, code in ((password, 0), (f"{password}!", 1)):
        done = database.through(server.url(database, user=user.name, password=given)).cli("-v")
        assert done.code == code, done.output
        assert database.name in done.output and "Xq1" not in done.output and "Zk9" not in done.output


@pytest.mark.engines(*SERVERS)
async def test_tls(database, ids, tmp_path):
    write_certificates(tmp_path)
    server = database.server
    if database.engine_name == "postgresql":
        url, verified = database.url, "sslmode=verify-full&sslrootcert="
        others = ["sslmode=require", "ssl=true", "sslmode=disable&connect_timeout=30"]
    else:
        user = server.create_user(database, "GRANT ALL ON {database}.* TO {user}", "ALTER USER {user} REQUIRE SSL")
        url, verified = user.url, "ssl-mode=VERIFY_IDENTITY&ssl-ca="
        others = ["ssl-mode=REQUIRED", "sslmode=require", "ssl=true", f"ssl_ca={server.ca_file}"]
        with pytest.raises(api.A2ADBError, match="Cannot connect"):
            await api.current(api.Target(f"{url}?ssl-mode=DISABLED"))
    with pytest.raises(api.A2ADBError, match=r"Cannot connect.*certificate"):
        await api.current(api.Target(f"{url}?{verified}{tmp_path}/ca.pem"))
    await api.expand(api.Target(f"{url}?{verified}{server.ca_file}"))
    for query in others:
        assert (await api.current(api.Target(f"{url}?{query}"))).ready


@pytest.mark.engines("postgresql")
async def test_the_whole_journey_through_pgbouncer(database, ids):
    batch, gate = api.BatchOptions(workers=1), api.GateOptions(quiet_period=0, yes=True)
    with database.server.pgbouncer(database) as url:
        place = api.Target(url)
        await asyncio.gather(*(api.expand(place) for _ in range(4)))
        await assert_complete(place)
        await api.migrate(place, batch)
        await api.contract(place, batch, gate)
        assert database.sql("SELECT DISTINCT protocol_version FROM tasks") == [("1.0",)]
        await api.rollback(place, batch, gate)
        assert (await api.downgrade(place)).revisions == []
        # The pooler lends its server connections in turn, so this meets each of them.
        leaked = "SELECT count(*) FROM pg_settings WHERE source = 'session' AND name LIKE '%timeout'"
        client = await asyncpg.connect(url.replace("+asyncpg", ""), statement_cache_size=0)
        assert [await client.fetchval(leaked) for _ in range(20)] == [0] * 20
        await client.close()
