"""Replacing a method of one of the SDK's classes, for its subclasses and existing instances too."""

from collections.abc import Callable
from functools import update_wrapper
from types import SimpleNamespace
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


class Wrapping(SimpleNamespace):
    """A decorator that puts a function in the place of the method of that name, and keeps that as an attribute."""

    def __init__(self, kind: type[Any]) -> None:
        self._kind = kind

    def __call__(self, function: F) -> F:
        name = "list" if function.__name__ == "list_" else function.__name__
        # Some methods are only in later releases.
        if method := getattr(self._kind, name, None):
            setattr(self, name, method)
            update_wrapper(function, method)
        setattr(self._kind, name, function)
        return function
