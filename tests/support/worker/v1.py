"""The stores of a2a-sdk 1.x."""

from a2a.compat.v0_3 import model_conversions as compat
from a2a.server.context import ServerCallContext
from a2a.types.a2a_pb2 import ListTasksRequest, Task, TaskPushNotificationConfig
from google.protobuf.json_format import MessageToDict, ParseDict

from tests.support.worker.caller import LoggedIn
from tests.support.worker.stores import BaseStores


class Stores(BaseStores):
    dump = staticmethod(MessageToDict)

    @staticmethod
    def parse_task(task):
        return ParseDict(task, Task())

    @staticmethod
    def parse_config(config):
        return ParseDict(config, TaskPushNotificationConfig())

    @staticmethod
    def context(user):
        return (ServerCallContext(user=LoggedIn(user)) if user else ServerCallContext(),)

    @staticmethod
    def compat_options():
        tasks = {"core_to_model_conversion": compat.core_to_compat_task_model}
        configs = {"core_to_model_conversion": compat.core_to_compat_push_notification_config_model}
        # With no reader given, the stores read both formats by their labels.
        return tasks, configs

    @staticmethod
    def status(timestamp):
        return {"state": "TASK_STATE_WORKING", "timestamp": timestamp.isoformat()}

    @staticmethod
    def message(message_id, text):
        return {"messageId": message_id, "role": "ROLE_USER", "parts": [{"text": text}]}

    async def list(self, user, params):
        page = await self.tasks.list(ParseDict(params, ListTasksRequest()), *self.context(user))
        return {"tasks": [], "nextPageToken": "", "pageSize": 0, "totalSize": 0} | self.dump(page)
