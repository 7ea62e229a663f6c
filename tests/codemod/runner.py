"""Runs snippets on the installed SDK, and prints what each gave in 0.3's JSON. Run by that release's own Python.

Reads {name: source} from stdin. A snippet sets `result`, or `app`, which is then asked what a 0.3 client would ask.
"""

import json
import logging
import re
import sys
import traceback
import warnings

from starlette.testclient import TestClient

GENERATED = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
CARD_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json", "/agent/authenticatedExtendedCard")


def plain(value):
    if hasattr(value, "DESCRIPTOR"):
        from a2a.compat.v0_3 import conversions

        name = re.sub(r"(?<!^)(?=[A-Z])", "_", type(value).__name__).lower()
        value = getattr(conversions, f"to_compat_{name}")(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True)
    raise TypeError(type(value))


def converse(app, rpc_path, texts, more_paths):
    with TestClient(app, raise_server_exceptions=False) as client:
        answers = {}
        for path in (*CARD_PATHS, *more_paths):
            response = client.get(path)
            answers[path] = response.json() if response.status_code == 200 else response.status_code
        for method in ("message/send", "message/stream"):
            ids, answers[method] = {}, []
            for number, text in enumerate(texts):
                message = {"role": "user", "messageId": f"m{number}", "parts": [{"kind": "text", "text": text}], **ids}
                request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"message": message}}
                body = client.post(rpc_path, json=request).text
                events = [json.loads(line) for line in re.findall(r"^data: (.*?)\r?$", body, re.M) or [body]]
                answers[method].append(events)
                last = events[-1].get("result", {})
                waits = last.get("status", {}).get("state") == "input-required"
                ids = {"taskId": last.get("taskId") or last["id"], "contextId": last["contextId"]} if waits else {}
        return answers


def outcome(source):
    scope = {"__name__": "snippet"}
    try:
        exec(source, scope)
        if "app" in scope:
            asked = scope.get("RPC_PATH", "/"), scope.get("TEXTS", ["hi"]), scope.get("MORE_PATHS", [])
            scope["result"] = converse(scope["app"], *asked)
        return {"result": json.loads(GENERATED.sub("ID", json.dumps(scope.get("result"), default=plain)))}
    except Exception:
        return {"failure": traceback.format_exc()}


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore")
    print(json.dumps({name: outcome(source) for name, source in json.load(sys.stdin).items()}))
