"""A remote model for a tank gate. Run it as `python3 simulator.py [port]`."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

VERSION = "1"
MINUTES = 10


def predict(action: dict[str, Any], hypothesis: dict[str, Any], context: dict[str, Any]) -> dict[str, list[float]]:
    change = action["args"].get("litres", 0) - hypothesis["params"]["leak"]
    return {"level": [context["level"] + change * minute / MINUTES for minute in range(MINUTES + 1)]}


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        predictions = [
            [predict(action, hypothesis, asked["context"]) for hypothesis in asked["hypotheses"]]
            for action in asked["actions"]
        ]
        body = json.dumps({"version": VERSION, "predictions": predictions}, allow_nan=False).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if len(sys.argv) > 1 else 8000), Model)
print(f"http://127.0.0.1:{server.server_port}/", flush=True)
server.serve_forever()
