"""A fake worker, for testing what is specific to Python. The logic of a call is tested in test/scenarios."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from margingate import Client

# No test waits this long unless it is failing.
PATIENCE_S = 20
KEY = "s3cret"
PENDING = {
    "id": "a1",
    "state": "pending",
    "decisionId": "d1",
    "expiresAt": "2999-01-01T00:00:00.000Z",
    "used": False,
    "feedback": "Wait.",
}


def decide(request):
    """Passes a call unless its `ask` is true."""
    [candidate] = request["candidates"]
    action = {"name": candidate["name"], "args": candidate.get("args", {})}
    reply = {"id": "d1", "decision": "PASS", "verdict": "CERTIFY", "reasonCode": "CERTIFIED", "status": "VALID"}
    reply |= {"candidate": 0, "action": action, "probe": None, "overrideable": False, "feedback": "Go ahead."}
    reply |= {"evaluation": {"score": 0.625}}
    asks = {"decision": "ASK", "action": None, "overrideable": True, "feedback": "Ask."}
    if "ASK" in request.get("askOn", []):
        asks["approval"] = PENDING
    return reply | asks if action["args"].get("ask") else reply


class Handler(BaseHTTPRequestHandler):
    def route(self):
        self.server.headers.append(self.headers)
        if self.server.script:
            return self.server.script(self)
        if self.command == "GET":
            return self.hold()
        body = self.read()
        self.server.requests.append((self.path, body))
        if self.path == "/check":
            return self.reply(decide(body))
        self.reply({"id": "s", "stale": False, "inFlight": []})

    do_GET = do_POST = do_PUT = route

    def read(self):
        return json.loads(self.rfile.read(int(self.headers["content-length"])))

    def reply(self, body, status=200):
        text = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def hold(self):
        """Answers nothing until the client hangs up."""
        self.server.held.release()
        with suppress(ConnectionError):
            self.rfile.read(1)
        self.server.hung_up.release()

    def log_message(self, *_):
        pass


class Stub(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.client = Client(self.url, KEY)
        self.script = None
        self.requests = []
        self.headers = []
        self.held = threading.Semaphore(0)
        self.hung_up = threading.Semaphore(0)

    def sent(self, path="/check"):
        return [body for to, body in self.requests if to == path]

    def checked(self):
        return [check["candidates"][0]["args"] for check in self.sent()]
