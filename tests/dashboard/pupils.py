"""Posts that leave no doubt of their label, and a language model's stand-in that reads them."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.factories import make_record

REFUND = "退款/投诉"
THINGS = ("耳机", "外套", "台灯", "球鞋", "水壶", "书包", "手表", "雨伞", "键盘", "枕头")
COMPLAINTS = ("买的{}坏了，申请退款没人理", "{}寄回去半个月了，退款还不到账", "{}是假货，我要退款")
CHATTER = ("今天天气真好，带着{}去公园", "朋友送了一个{}，很喜欢", "周末在家找到了旧{}")


def shop_records(**fields):
    texts = [pattern.format(thing) for thing in THINGS for pattern in (*COMPLAINTS, *CHATTER)]
    return [make_record(n, text=text, **fields) for n, text in enumerate(texts)]


def right_label(text):
    return "yes" if "退款" in text else "no"


@contextmanager
def language_model():
    """Gives its settings, and the posts that it has been sent."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.append(post := json.loads(request["messages"][-1]["content"])["post"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": right_label(post)}}]}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield {"url": f"http://127.0.0.1:{server.server_port}/v1", "model": "tiny"}, received
        finally:
            server.shutdown()
