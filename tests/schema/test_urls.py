"""The URLs and variables that clients and hosted providers hand out."""

import os
from urllib.parse import quote

import pytest

from a2a_db import api
from a2a_db.db import urls
from a2a_db.db.connecting import connect
from a2a_db.db.postgresql import parameters
from tests.schema.helpers import MYSQLS, SERVERS
from tests.support.servers import MariaDB, PostgreSQL
from tests.support.servers.process import free_port
from tests.support.servers.proxy import Proxy
from tests.support.servers.tls import write_certificates

ENCRYPTED = {
    "postgresql": ["sslmode=require", "ssl=true", "requiressl=1", "sslmode=no-verify", "sslmode=disable&ssl=1"],
    "mysql": [
        *("ssl-mode=REQUIRED", "sslMode=REQUIRED", "ssl=1", "useSSL=true", "useSSL=false&requireSSL=true"),
        *("tls=skip-verify", "sslaccept=accept_invalid_certs", "tls-version=TLSv1.2,TLSv1.3"),
    ],
}
VERIFIED = {
    "postgresql": ["sslrootcert=system", "sslaccept=strict", "sslmode=require&channel_binding=require"],
    "mysql": [
        *("ssl_verify_identity=true", "ssl_verify_cert=1", "ssl_check_hostname=True", "ssl-verify-server-cert=on"),
        *("sslaccept=strict", "tls=true", "verifyServerCertificate=true", 'ssl={"rejectUnauthorized":true}'),
        *("ssl-mode=PREFERRED&ssl_verify_cert=yes", "sslMode=VERIFY_CA", "ssl=true&ssl_verify_identity=1"),
    ],
}


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("PG", "MYSQL_"))]:
        monkeypatch.delenv(name)


def family(database):
    return database.engine_name.replace("mariadb", "mysql")


async def reached(url):
    """The database that a URL leads to, and whether the connection is encrypted."""
    async with connect(api.Target(url)) as place:
        session = await place.session()
        if place.backend.name == "postgresql":
            return (await session.raw("SELECT current_database(), ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"))[
                0
            ]
        [(_, cipher)] = await session.raw("SHOW SESSION STATUS LIKE 'Ssl_cipher'")
        return await session.value("SELECT DATABASE()"), bool(cipher)


@pytest.mark.engines(*SERVERS)
async def test_tls_is_the_default_and_is_verified_when_asked_for(database, monkeypatch, tmp_path):
    for query in ("", *ENCRYPTED[family(database)]):
        assert await reached(f"{database.url}?{query}".rstrip("?")) == (database.name, True), query
    write_certificates(tmp_path)
    for query in VERIFIED[family(database)]:
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        with pytest.raises(api.A2ADBError, match=r"Cannot connect.*certificate"):
            await reached(f"{database.url}?{query}")
        monkeypatch.setenv("SSL_CERT_FILE", str(database.server.ca_file))
        assert await reached(f"{database.url}?{query}") == (database.name, True), query


@pytest.mark.parametrize("kind", [PostgreSQL, MariaDB])
async def test_a_server_without_tls_and_its_socket(kind):
    settings = {"ssl": "off", "unix_socket_directories": "/tmp"} if kind is PostgreSQL else {"ssl": "OFF"}
    with kind(settings=settings) as server, server.database() as database:
        assert await reached(database.url) == (database.name, False)
        with Proxy(server) as proxy:
            proxy.silence_after(lambda data: server.user.encode() in data)
            for query in ENCRYPTED[family(database)]:
                with pytest.raises(api.A2ADBError, match=r"Cannot connect.*(TLS|SSL)"):
                    await reached(f"{server.url(database, port=proxy.port)}?{query}")
            assert not proxy.went_silent.is_set(), "the login was sent in plain text"

        start = f"{server.engine_name}://{server.user}:{server.password}@"
        path = "/tmp" if kind is PostgreSQL else f"{server.folder}/socket"
        option = "host" if kind is PostgreSQL else "socket"
        for place in (
            f"{quote(path, safe='')}:{server.port}/{database}",
            f"/{database}?{option}={path}&port={server.port}",
        ):
            assert await reached(start + place) == (database.name, False)


@pytest.mark.engines(*SERVERS)
async def test_what_other_clients_add(database):
    server, scheme = database.server, family(database)
    login, here = f"{server.user}:{server.password}", f"{server.host}:{server.port}"
    with Proxy(server) as silent:
        silent.silence()
        closed = free_port()
        forms = [
            f"{database.url}?connection_limit=1&pool_timeout=0&pgbouncer=true&socket_timeout=5&supa=base-pooler.x",
            f"jdbc:{scheme}://{here}/{database}?user={server.user}&password={server.password}&tcpKeepAlive=true",
            f"{scheme}://{login}@{server.host}:{closed},{here}/{database}",
            f"{scheme}://{login}@{server.host}:{silent.port},{here}/{database}?connect_timeout=2",
            f"{scheme}://{login}@/{database}?host={server.host},{server.host}&port={closed},{server.port}",
        ]
        if scheme == "postgresql":
            forms += [
                f"{scheme}://{login}@/{database}?host={server.host}:{closed}&host={here}",
                f"host={server.host} port = {server.port} dbname='{database}' user=admin password={server.password}",
            ]
        for url in forms:
            assert (await reached(url))[0] == database.name, url


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("query", ["schema=Agents", "currentSchema=Agents", 'currentSchema="Agents",public'])
async def test_a_schema_in_the_url(database, query):
    database.sql('CREATE SCHEMA "Agents"')
    await api.expand(api.Target(f"{database.url}?{query}"))
    homes = database.sql("SELECT DISTINCT schemaname FROM pg_tables WHERE tablename IN ('tasks', 'a2a_db_state')")
    assert homes == [("Agents",)]


@pytest.mark.engines("postgresql")
async def test_a_service_comes_between_the_url_and_the_environment(database, other, monkeypatch, tmp_path):
    server, file = database.server, tmp_path / "services"
    file.write_text(
        f"# Ours\n[agents]\nhost={server.host}\nport={server.port}\ndbname={database}\nuser={server.user}\n"
        "application_name=100%\nsslmode=disable\n"
    )
    variables = {"PGSERVICEFILE": file, "PGSERVICE": "agents", "PGDATABASE": other, "PGPASSWORD": server.password}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))

    assert await reached("postgresql://") == await reached("service=agents") == (database.name, False)
    assert await reached(f"postgresql:///{other}?sslmode=require") == (other.name, True)
    assert (await api.current(api.Target("postgresql://"))).database.endswith(f":{server.port}/{database}")
    with pytest.raises(api.UsageError, match="'agent' is defined in neither"):
        await reached(f"{database.url}?service=agent")


@pytest.mark.engines(*MYSQLS)
async def test_an_option_file_and_the_clients_variables(database, monkeypatch, tmp_path):
    server, file, password = database.server, tmp_path / "my.cnf", "pä§§ #word"
    user = server.create_user(
        database, f"ALTER USER {{user}} IDENTIFIED BY '{password}'", "GRANT ALL ON {database}.* TO {user}"
    )
    for name, value in {"MYSQL_HOST": server.host, "MYSQL_TCP_PORT": server.port, "MYSQL_PWD": password}.items():
        monkeypatch.setenv(name, str(value))
    assert await reached(f"mysql://{user.name}@/{database}") == (database.name, True)

    monkeypatch.delenv("MYSQL_PWD")
    file.write_text(f'[client]\nuser = {user.name}\npassword = "{password}"\nskip-ssl\n', encoding="utf-8")
    assert await reached(f"mysql:///{database}?read_default_file={file}") == (database.name, False)
    file.write_text(f"[client]\nuser = {user.name}\nssl-mode = VERIFY_CA\n")
    with pytest.raises(api.A2ADBError, match="certificate"):
        await reached(f"mysql:///{database}?read_default_file={file}")


@pytest.mark.engines("postgresql", "mysql")
async def test_a_protection_that_cannot_be_given_is_refused(database):
    queries = {
        "postgresql": ["gssencmode=require", "require_auth=scram-sha-256", "sslidentity=me.p12", "sslmode=strict"],
        "mysql": ["trustCertificateKeyStoreUrl=file:ca.jks", "ssl_verify_cert=maybe", "ssl-mode=STRICT"],
    }
    for query in queries[database.engine_name]:
        with pytest.raises(api.UsageError):
            await reached(f"{database.url}?{query}")


def test_ssl_true_means_to_jdbc_that_the_server_is_verified():
    def mode(url):
        return parameters.keywords(urls.parse(url))["sslmode"]

    assert mode("jdbc:postgresql://db/agents?ssl=true&sslrootcert=ca.pem") == "verify-full"
    assert mode("jdbc:postgresql://db/agents?ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory") == "require"
    assert mode("postgresql://db/agents?ssl=true") == "require"


@pytest.mark.engines("postgresql")
async def test_of_several_servers_the_primary_is_chosen(database):
    with database.server.replica() as standby:
        url = database.url.replace("@", f"@{standby.host}:{standby.port},")
        assert (await api.expand(api.Target(url, deadline=0))).changes
