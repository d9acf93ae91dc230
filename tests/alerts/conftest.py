import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest


class Request(NamedTuple):
    path: str
    headers: dict
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)


class Vendor(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(Request(self.path, dict(self.headers), raw))
        self.server.may_answer.wait()
        status, body, headers = self.server.answer
        self.send_response(status)
        for name, value in {"Content-Length": len(body.encode()), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def vendor():
    """Stands in for a chat service on loopback: keeps `requests`, and gives `answer` once it `may_answer`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Vendor) as server:
        server.requests, server.answer, server.may_answer = [], (200, "ok", {}), threading.Event()
        server.may_answer.set()
        server.url = f"http://127.0.0.1:{server.server_port}/robot/send?access_token=0123456789abcdef"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.may_answer.set()
        server.shutdown()
