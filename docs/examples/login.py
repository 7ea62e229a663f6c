"""Optional login for both example agents: a bearer token names the caller, and no token is anonymous.

API_TOKENS is a JSON object from token to user name. A real agent asks its identity provider here.
"""

import json
import os

from starlette.authentication import AuthCredentials, AuthenticationBackend, AuthenticationError, SimpleUser
from starlette.middleware import Middleware
from starlette.middleware.authentication import AuthenticationMiddleware

USERS = json.loads(os.environ.get("API_TOKENS", "{}"))


class BearerTokens(AuthenticationBackend):
    async def authenticate(self, conn):
        header = conn.headers.get("authorization")
        if header is None:
            return None
        user = USERS.get(header.removeprefix("Bearer "))
        if user is None:
            raise AuthenticationError("Unknown token")
        return AuthCredentials(), SimpleUser(user)


MIDDLEWARE = [Middleware(AuthenticationMiddleware, backend=BearerTokens())] if USERS else []
