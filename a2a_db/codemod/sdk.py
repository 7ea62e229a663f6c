"""What the two SDKs offer. sdk.json is derived from the real releases by tests/codemod/derive.py.

A kind is the codemod's word for a type: `Task`, `list[Part]`, `map[SecurityScheme]`, `dict` for free-form JSON, and
`A|B` for either. In the record, a final `?` marks a value that may be None.
"""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import msgspec


@dataclass(frozen=True)
class Signature:
    positional: tuple[str, ...]
    names: frozenset[str]
    required: frozenset[str]
    returns: str


@cache
def signature(text: str) -> Signature:
    parameters, _, returns = text.partition("->")
    words = [word for word in parameters.split() if word != "**"]
    return Signature(
        positional=tuple(word.rstrip("=") for word in words if not word.startswith("*")),
        names=frozenset(word.strip("*=") for word in words),
        required=frozenset(word.lstrip("*") for word in words if not word.endswith("=")),
        returns=returns.strip(),
    )


class Release(msgspec.Struct, frozen=True, eq=False):
    # By module: the names that it defines or exports, and those of the SDK that it only imports.
    names: dict[str, str]
    borrowed: dict[str, str]
    # Pydantic models with their fields' kinds, and protobuf messages with their fields' names.
    models: dict[str, dict[str, str]]
    messages: dict[str, str]
    enums: dict[str, dict[str, str | int]]
    errors: dict[str, dict[str, str | int]]
    # Each method's signature, and each property's kind.
    classes: dict[str, dict[str, str]]
    functions: dict[str, str]
    constants: dict[str, str]

    def paths(self) -> frozenset[str]:
        """Every module, and every name that can be imported from one."""
        return frozenset(self.names).union(
            f"{module}.{name}"
            for section in (self.names, self.borrowed)
            for module, names in section.items()
            for name in names.split()
        )


_RECORD = msgspec.json.decode(files(__package__).joinpath("sdk.json").read_bytes(), type=dict[str, Release])
OLD, NEW = _RECORD["old"], _RECORD["new"]
OLD_PATHS, NEW_PATHS = OLD.paths(), NEW.paths()
ONLY_NEW = NEW_PATHS - OLD_PATHS

PARTS = frozenset({"TextPart", "FilePart", "DataPart"})
FILES = frozenset({"FileWithBytes", "FileWithUri"})
ENUM_PREFIXES = {"TaskState": "TASK_STATE_", "Role": "ROLE_"}

# What comparing the releases cannot tell: the same thing under another name.
RENAMED = {
    "AuthenticatedExtendedCardNotConfiguredError": "a2a.types.ExtendedAgentCardNotConfiguredError",
    "MutualTLSSecurityScheme": "a2a.types.MutualTlsSecurityScheme",
    "MessageSendConfiguration": "a2a.types.SendMessageConfiguration",
    "PushNotificationConfig": "a2a.types.TaskPushNotificationConfig",
    "CallContextBuilder": "a2a.server.routes.ServerCallContextBuilder",
    "DefaultCallContextBuilder": "a2a.server.routes.DefaultServerCallContextBuilder",
    "StarletteUserProxy": "a2a.server.routes.common.StarletteUser",
    "a2a.server.request_handlers.grpc_handler.CallContextBuilder": (
        "a2a.server.request_handlers.GrpcServerCallContextBuilder"
    ),
    "a2a.server.request_handlers.grpc_handler.DefaultCallContextBuilder": (
        "a2a.server.request_handlers.DefaultGrpcServerCallContextBuilder"
    ),
    "a2a.grpc.a2a_pb2": "a2a.compat.v0_3.a2a_v0_3_pb2",
    "a2a.grpc.a2a_pb2_grpc": "a2a.compat.v0_3.a2a_v0_3_pb2_grpc",
}
OUR_STORES = {
    "DatabaseTaskStore": "a2a_db.conversions.RollingTaskStore",
    "DatabasePushNotificationConfigStore": "a2a_db.conversions.RollingPushNotificationConfigStore",
}
# What a converted module calls a thing of 0.3, so that a second run still knows it and reports the same places.
FORMERLY = {new: old for old, new in (RENAMED | OUR_STORES).items() if "." not in old and new not in OLD_PATHS}
# And another thing under the same name.
_NAMESAKES = frozenset({"new_task", "A2AError", "JSONRPCError", "T", "TERMINAL_TASK_STATES", "validate"})


def short(path: str) -> str:
    return path.rpartition(".")[2]


@cache
def destination(path: str) -> str | None:
    """Where 1.x has what 0.3 had at `path`: the same path, another, or None if it has no such thing."""
    module, _, name = path.rpartition(".")
    if module in RENAMED:
        return f"{RENAMED[module]}.{name}"
    if path in NEW_PATHS or path not in OLD_PATHS:
        return path
    if renamed := RENAMED.get(path) or RENAMED.get(name):
        return renamed
    if name in _NAMESAKES or path in OLD.names:
        return None
    homes = [module for module, names in NEW.names.items() if name in names.split()]
    return f"{min(homes, key=len)}.{name}" if homes else None


def new_name(name: str) -> str:
    return short(RENAMED.get(name, name))


def new_fields(model: str) -> list[str]:
    """The fields of the protobuf message that took the place of a 0.3 model; none if no message did."""
    return NEW.messages.get("Part" if model in PARTS | FILES else new_name(model), "").split()


def is_message(kind: str | None) -> bool:
    """Whether every value of this kind was a Pydantic model and is now a protobuf message."""
    return kind is not None and all(member in OLD.models and new_fields(member) for member in kind.split("|"))


def enum_member(enum: str, value: str) -> str | None:
    """The 1.x name of the 0.3 member that has this value."""
    if value not in OLD.enums[enum].values():
        return None
    return ENUM_PREFIXES[enum] + ("unspecified" if value == "unknown" else value).upper().replace("-", "_")


def field_name(model: str, spelling: str) -> str | None:
    """The field that 0.3 filled from a keyword or key, which it took in snake_case and in camelCase."""
    for field in OLD.models[model]:
        first, *rest = field.rstrip("_").split("_")
        if spelling in (field, first + "".join(word.title() for word in rest)):
            return field
    return None
