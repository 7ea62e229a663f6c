"""A webhook receiver on loopback that keeps what it is sent, by token."""

import json
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Webhooks(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.received = defaultdict(list)
        self.headers = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        token = self.headers["X-A2A-Notification-Token"]
        self.server.headers[token] = sorted(name.lower() for name in self.headers)
        self.server.received[token].append(body)
        self.send_response(204)
        self.end_headers()

    def log_message(self, *arguments):
        pass
