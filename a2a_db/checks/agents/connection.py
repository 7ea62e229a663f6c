"""HTTP requests to one address of an agent. They go to the host that the operator named, and to no other."""

import asyncio
import json
import re
import socket
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import httpx

from a2a_db.checks.findings import Finding, Level
from a2a_db.errors import UsageError
from a2a_db.options import AgentAccess

SILENT = "agent-silent"
REFUSED = "agent-refused"

_TIMEOUT = 5.0
_LARGEST_ANSWER = 2**25
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e]*")


class NoAnswerError(Exception):
    """An address gave no answer that tells anything."""

    def __init__(self, why: str, remedy: str = "Bring it up, or correct --agent.", code: str = SILENT) -> None:
        super().__init__(why)
        self.remedy, self.code = remedy, code

    def finding(self, shown: str) -> Finding:
        return Finding(Level.BLOCKER, self.code, f"{shown} could not be asked: {self}.", self.remedy)


@dataclass(frozen=True)
class Answer:
    status: int
    # None unless the body is a JSON object.
    body: dict[str, Any] | None


def parse(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text if "://" in text else f"http://{text}")
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise UsageError("--agent takes the URL of an agent or of its card, such as http://agent.internal:8000.")
    return url


def shown_as(url: httpx.URL) -> str:
    """Without the password and the query, either of which may be a secret."""
    return f"{url.scheme}://{url.netloc.decode()}{url.path.rstrip('/')}"


@asynccontextmanager
async def client_for(access: AgentAccess) -> AsyncIterator[httpx.AsyncClient]:
    for name, value in access.headers.items():
        if not _HEADER_NAME.fullmatch(name) or not _HEADER_VALUE.fullmatch(value):
            raise UsageError("A header must be written as `Name: value`, in printable ASCII.")
    trusted = httpx.create_ssl_context()
    if access.ca_file:
        try:
            trusted.load_verify_locations(access.ca_file)
        except OSError:
            raise UsageError(f"{access.ca_file} cannot be read as certificates in the PEM format.") from None
    # With a proxy or a redirect, the answer might not come from the address that was asked.
    transport = httpx.AsyncHTTPTransport(verify=trusted, limits=httpx.Limits(max_keepalive_connections=0))
    async with httpx.AsyncClient(transport=transport, trust_env=False, timeout=None, headers=access.headers) as client:
        yield client


@dataclass(frozen=True)
class Address:
    client: httpx.AsyncClient
    url: httpx.URL
    ip: str

    @property
    def shown(self) -> str:
        return shown_as(self.url) if self.ip == self.url.host else f"{shown_as(self.url)} at {self.ip}"

    async def ask(self, path: str, *, body: object = None, headers: Mapping[str, str] | None = None) -> Answer:
        """GET, or POST if there is a body."""
        try:
            answer = await asyncio.wait_for(self._exchange(path, body, headers or {}), _TIMEOUT)
        except asyncio.TimeoutError:
            raise NoAnswerError(f"it did not answer in {_TIMEOUT:g} s") from None
        except (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError) as error:
            raise _explained(error) from None
        if answer.status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise NoAnswerError(f"it answered HTTP {answer.status}", "Give it a login with --header.", REFUSED)
        return answer

    async def _exchange(self, path: str, body: object, headers: Mapping[str, str]) -> Answer:
        async with self.client.stream(
            "GET" if body is None else "POST",
            self.url.copy_with(host=self.ip, path=path),
            json=body,
            headers={"Host": self.client.headers.get("Host", self.url.netloc.decode()), **headers},
            extensions={"sni_hostname": self.url.host},
        ) as response:
            content = bytearray()
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > _LARGEST_ANSWER:
                    raise NoAnswerError(f"its answer is larger than {_LARGEST_ANSWER >> 20} MB")
        try:
            value = json.loads(content)
        except (ValueError, RecursionError):
            value = None
        return Answer(response.status_code, value if isinstance(value, dict) else None)


def _explained(error: BaseException) -> NoAnswerError:
    """The library's own messages can quote a header, so only their causes are named."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError):
            remedy = "Give its authority's certificate with --ca-file, and use a name that the certificate has."
            return NoAnswerError(f"its certificate is not trusted ({cause.verify_message})", remedy, REFUSED)
        if isinstance(cause, ssl.SSLError) and cause.reason:
            return NoAnswerError(f"TLS failed ({cause.reason})", "Check whether its URL is http or https.")
        cause = cause.__cause__ or cause.__context__
    if isinstance(error, httpx.ConnectError):
        return NoAnswerError("nothing accepts connections there")
    return NoAnswerError(f"the exchange broke off ({type(error).__name__})")


async def addresses(client: httpx.AsyncClient, url: httpx.URL) -> list[Address]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(url.host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise NoAnswerError("its name does not resolve") from None
    return [Address(client, url, ip) for ip in sorted({str(entry[4][0]) for entry in found})]
