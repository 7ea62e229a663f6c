"""Any 1.0 task or push config, as the SDK's own parser builds it."""

import base64

from a2a.types.a2a_pb2 import Task, TaskPushNotificationConfig, TaskState
from google.protobuf.json_format import ParseDict
from hypothesis import strategies as st

texts = st.sampled_from(["", "a", "Zürich 東京 🙂", "a\0b", '"\\']) | st.text(max_size=6)
scalars = st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.floats(-1e300, 1e300) | texts
keys = st.sampled_from(["value", "kind", "text", "a", ""])
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=2), max_leaves=4
)


def some(**fields):
    return st.fixed_dictionaries({}, optional=fields)


# An empty metadata object or status counts as none, so neither is drawn.
plain_metadata = st.dictionaries(keys, values, min_size=1, max_size=2)
_stowed = st.fixed_dictionaries(
    {"v": st.just(1)},
    optional={
        "mediaType": texts,
        "empty": st.booleans(),
        "role": st.integers(0, 3),
        "own": some(a2a_db=st.just({"v": 1}), data_part_compat=st.booleans()),
    },
)
imitations = some(a2a_db=_stowed | scalars, data_part_compat=st.booleans(), a=scalars).filter(bool)
_raw = st.binary(max_size=8).map(lambda content: base64.b64encode(content).decode())
_times = st.builds(
    lambda moment, fraction: f"{moment.replace(microsecond=0).isoformat()}{fraction}Z",
    st.datetimes(),
    st.sampled_from(["", ".120", ".000001", ".123456789"]),
)


def _content(**kinds):
    return st.one_of([st.fixed_dictionaries({kind: value}) for kind, value in kinds.items()])


def _joined(*parts):
    return st.tuples(*parts).map(lambda drawn: {key: value for part in drawn for key, value in part.items()})


def _tasks(parts, roles, metadata):
    names = st.lists(texts, max_size=2)
    shared = some(parts=st.lists(parts, max_size=3), metadata=metadata, extensions=names)
    messages = _joined(roles, shared, some(messageId=texts, contextId=texts, taskId=texts, referenceTaskIds=names))
    artifacts = _joined(shared, some(artifactId=texts, name=texts, description=texts))
    status = _joined(_content(state=st.sampled_from(TaskState.keys()[1:])), some(message=messages, timestamp=_times))
    return st.fixed_dictionaries(
        {
            "id": st.just("task"),
            "contextId": st.just("context"),
            "status": status | st.fixed_dictionaries({"timestamp": _times}),
            "history": st.lists(messages, max_size=3),
            "artifacts": st.lists(artifacts, max_size=2),
        },
        optional={"metadata": metadata},
    ).map(lambda task: ParseDict(task, Task()))


_names = some(mediaType=texts, filename=texts)
_files = _joined(_content(raw=_raw, url=texts), _names)
_any_metadata = imitations | plain_metadata

any_tasks = _tasks(
    _joined(_content(text=texts, data=values) | _files | st.just({}), _names, some(metadata=_any_metadata)),
    some(role=st.sampled_from([0, 1, 2, 7])),
    _any_metadata,
)
# What 0.3 has a field for.
ordinary_tasks = _tasks(
    _joined(_content(text=texts, data=values) | _files, some(metadata=plain_metadata)),
    _content(role=st.sampled_from([1, 2])),
    plain_metadata,
)


def _configs(**more):
    fields = some(id=texts, url=texts, token=texts, authentication=some(scheme=texts, credentials=texts), **more)
    return fields.map(lambda config: ParseDict(config, TaskPushNotificationConfig(task_id="task")))


any_configs = _configs(tenant=texts)
ordinary_configs = _configs()
