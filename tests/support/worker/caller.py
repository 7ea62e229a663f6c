"""A caller of a2a-sdk 1.x who has a name."""

from a2a.auth.user import User


class LoggedIn(User):
    is_authenticated = True
    user_name = ""

    def __init__(self, name):
        self.user_name = name
