"""The stores of a2a-sdk 0.3."""

from a2a.types import PushNotificationConfig, Task

from tests.support.worker.stores import BaseStores


class Stores(BaseStores):
    parse_task = Task.model_validate
    parse_config = PushNotificationConfig.model_validate

    @staticmethod
    def dump(model):
        # JSON mode would turn NaN into null, and so hide what the SDK has read.
        return model.model_dump()

    @staticmethod
    def context(user):
        return ()

    @staticmethod
    def status(timestamp):
        return {"state": "working", "timestamp": timestamp.isoformat()}

    @staticmethod
    def message(message_id, text):
        return {"messageId": message_id, "role": "user", "parts": [{"kind": "text", "text": text}]}
