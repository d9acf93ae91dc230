"""Against a stand-in that answers as Kibana's import API is documented to."""

import json
import threading
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.factories import free_port
from tingchao.core.errors import Outage, TingchaoError
from tingchao.core.tasks import BUILT_IN
from tingchao.dashboard.kibana.install import install_dashboard
from tingchao.dashboard.kibana.objects import ndjson
from tingchao.dashboard.kibana.settings import KibanaSettings


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        form = BytesParser().parsebytes(f"Content-Type: {self.headers['content-type']}\n\n".encode() + body)
        self.server.received = (self.path, self.headers, form.get_payload())
        status, answer = self.server.answer
        self.send_response(status)
        self.end_headers()
        self.wfile.write((answer if isinstance(answer, str) else json.dumps(answer)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def kibana():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_the_objects_are_uploaded_to_replace_any_older_ones(kibana):
    kibana.answer = (200, {"success": True, "successCount": 6})
    address = install_dashboard(
        KibanaSettings(url=f"{kibana.url}/s/team/", api_key="a2V5"), "watch", BUILT_IN.values()
    )
    path, headers, (file,) = kibana.received
    assert path == "/s/team/api/saved_objects/_import?overwrite=true"
    assert (headers["kbn-xsrf"], headers["authorization"]) == ("true", "ApiKey a2V5")
    assert file.get_param("name", header="content-disposition") == "file"
    assert file.get_filename().endswith(".ndjson")
    assert file.get_payload(decode=True).decode() == ndjson("watch", BUILT_IN.values())
    assert address == f"{kibana.url}/s/team/app/dashboards#/view/watch-public-opinion"


MISSING = {
    "success": False,
    "errors": [{"type": "search", "id": "x", "error": {"type": "missing_references"}}],
}


@pytest.mark.parametrize(
    ("answer", "kind", "cause"),
    [
        ((200, MISSING), TingchaoError, "search x: missing_references"),
        ((200, "<html>Some other site</html>"), TingchaoError, "kibana.url"),
        ((401, {"message": "Unauthorized"}), TingchaoError, "kibana.username"),
        ((503, "Kibana server is not ready yet"), Outage, "not ready"),
    ],
)
def test_a_failure_names_its_cause_and_no_secret(kibana, answer, kind, cause):
    kibana.answer = answer
    with pytest.raises(kind, match=cause) as raised:
        install_dashboard(
            KibanaSettings(url=kibana.url, username="elastic", password="hunter2"), "watch", BUILT_IN.values()
        )
    assert raised.type is kind
    assert "hunter2" not in str(raised.value)


def test_a_kibana_that_is_not_listening_yet_is_an_outage():
    with pytest.raises(Outage, match="does not answer"):
        install_dashboard(KibanaSettings(url=f"http://127.0.0.1:{free_port()}"), "watch", BUILT_IN.values())
