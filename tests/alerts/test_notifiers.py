import email
import email.policy
import hmac
import re
import socketserver
import threading
from datetime import UTC, datetime
from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.alerts.streams import incidents_in, pile_on
from tests.factories import free_port
from tingchao.alerts.messages import Writer
from tingchao.alerts.notifier import Message, Undelivered
from tingchao.alerts.notifiers import open_channel
from tingchao.alerts.notifiers.web import DingTalk, Feishu, fitted
from tingchao.alerts.settings import ChannelSettings

MESSAGE = Message(
    id="a-0", title="告警", body="46 of 120", link="http://dash/incidents/a", facts={"news": "opened"}
)


def send(kind, url, **fields):
    return open_channel(ChannelSettings(kind=kind, url=url, **fields)).notifier.send(MESSAGE)


def signed(notifier, kind, vendor):
    vendor.answer = 200, '{"errcode": 0, "code": 0}', {}
    settings = ChannelSettings(kind=kind, url=vendor.url, secret="SECexample")
    notifier(settings, lambda: datetime.fromtimestamp(1_700_000_000, UTC)).send(MESSAGE)
    return vendor.requests[0]


def test_dingtalk_is_signed_in_the_query(vendor):
    request = signed(DingTalk, "dingtalk", vendor)

    assert request.path == (
        "/robot/send?access_token=0123456789abcdef"
        "&timestamp=1700000000000&sign=uroalHrWHORz59talE1o26b8HuX2kOp8WlAN91F9Pj0%3D"
    )
    assert request.body == {"msgtype": "text", "text": {"content": MESSAGE.text}}


def test_feishu_is_signed_in_the_body(vendor):
    assert signed(Feishu, "feishu", vendor).body == {
        "msg_type": "text",
        "content": {"text": MESSAGE.text},
        "timestamp": "1700000000",
        "sign": "giaCP81WKcKmxS0uSLlrqVVwRIDJGES6GpFgEr4g4C4=",
    }


def test_a_webhook_can_be_verified_by_its_receiver(vendor):
    send("webhook", vendor.url, secret="shared")

    (request,) = vendor.requests
    content = request.headers["X-Tingchao-Timestamp"].encode() + b"." + request.raw
    assert (
        request.headers["X-Tingchao-Signature"]
        == "sha256=" + hmac.new(b"shared", content, "sha256").hexdigest()
    )
    assert (request.body["id"], request.body["news"]) == ("a-0", "opened")


@pytest.mark.parametrize(
    ("kind", "answer"), [("wecom", '{"errcode":0,"errmsg":"ok"}'), ("slack", "ok"), ("webhook", "thanks")]
)
def test_success_gives_the_vendors_answer(vendor, kind, answer):
    vendor.answer = 200, answer, {}

    assert send(kind, vendor.url) == f"HTTP 200 {answer}"


@pytest.mark.parametrize(
    ("kind", "status", "answer", "retry", "wait"),
    [
        ("dingtalk", 200, '{"errcode":310000,"errmsg":"sign not match"}', False, 0),
        ("dingtalk", 200, '{"errcode":410100}', True, 600),
        ("dingtalk", 200, '{"errcode":-1}', True, 0),
        ("dingtalk", 200, "<html>log in to the network</html>", True, 0),
        ("dingtalk", 200, "[]", True, 0),
        ("feishu", 200, '{"code":19024,"msg":"Key Words Not Found"}', False, 0),
        ("feishu", 200, '{"code":11232}', True, 60),
        ("wecom", 200, '{"errcode":93000}', False, 0),
        ("wecom", 200, '{"errcode":45009}', True, 60),
        ("wecom", 200, "{}", True, 0),
        ("slack", 404, "channel_not_found", False, 0),
        ("slack", 429, "rate_limited", True, 30),
        ("slack", 200, "<html></html>", True, 0),
        ("webhook", 503, "later", True, 0),
        ("webhook", 302, "moved", False, 0),
    ],
)
def test_anything_but_the_vendors_word_is_a_failure(vendor, kind, status, answer, retry, wait):
    vendor.answer = status, answer, {"Retry-After": 30} if status == 429 else {}

    with pytest.raises(Undelivered) as caught:
        send(kind, vendor.url)
    assert (str(caught.value), caught.value.retry, caught.value.wait_seconds) == (
        f"HTTP {status} {answer}",
        retry,
        wait,
    )


def test_no_failure_gives_the_token_away(vendor):
    vendor.answer = 404, f"{vendor.url} was not found", {}

    for url in (vendor.url, f"http://127.0.0.1:{free_port()}/hook/0123456789abcdef"):
        with pytest.raises(Undelivered) as caught:
            send("wecom", url)
        assert "0123456789abcdef" not in str(caught.value)


@pytest.mark.parametrize("token", ["s3cr3t", "Ab12.Cd34+Ef56/Gh78=", "Qx7Zk2Lm9Pw4Rt6Yv8"])
@pytest.mark.parametrize("place", ["{host}/hook/{token}", "{host}/in?key={token}", "ann:{token}@{host}/in"])
def test_however_an_answer_repeats_the_address_it_holds_no_token(vendor, token, place):
    url = "http://" + place.format(host=urlsplit(vendor.url).netloc, token=quote(token, safe=""))
    echoes = [url, unquote(url), quote(url, safe=""), url.upper().replace("/", "\\/"), f"bad {token[:9]}…"]
    vendor.answer = 404, f"not found: {' '.join(echoes)}", {}

    with pytest.raises(Undelivered, match="HTTP 404 not found") as caught:
        send("webhook", url)
    assert [part for part in re.findall(r"\w{4}", token.lower()) if part in str(caught.value).lower()] == []


@given(st.text(min_size=1, max_size=200), st.integers(40, 300))
def test_a_long_text_is_cut_by_bytes_and_keeps_its_link(body, limit):
    text = fitted(MESSAGE.model_copy(update={"body": body}), limit)

    assert len(text.encode()) <= limit
    assert text.startswith(MESSAGE.title) and text.endswith(MESSAGE.link)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_message_holds_numbers_and_a_link_and_a_hashtag_cannot_mention_or_link(language):
    topic = '<at user_id="all"></at><!channel>@13800000000\r\nBcc: x http://bad.example/' + "长" * 100
    (incident,) = incidents_in(pile_on(0, 30, topic=topic, text="不该被引用的话"))

    message = Writer(language, "https://dash").news("a-0", "opened", incident)
    assert f"{incident.peak.flagged}" in message.body and "4%" in message.body
    assert message.link == f"https://dash/incidents/{incident.id}"
    assert not set("<>@/\r\n") & set(message.title)
    assert "不该被引用的话" not in message.model_dump_json()
    assert len(message.text.encode()) < 600


class MailServer(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.lower().startswith(b"data"):
                self.wfile.write(b"354 go on\r\n")
                self.server.letters.append(b"".join(iter(self.rfile.readline, b".\r\n")))
            answers = {b"rcpt": self.server.verdict, b"quit": b"221 bye"}
            self.wfile.write(answers.get(line[:4].lower(), b"250 ok") + b"\r\n")


@pytest.fixture
def mail():
    with socketserver.TCPServer(("127.0.0.1", 0), MailServer) as server:
        server.letters, server.verdict = [], b"250 ok"
        url = f"smtp://127.0.0.1:{server.server_address[1]}"
        server.send = lambda: send("email", url, sender="tingchao@example.org", to=["team@example.org"])
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_mail_arrives_in_chinese(mail):
    mail.send()

    letter = email.message_from_bytes(mail.letters[0], policy=email.policy.default)
    assert (letter["Subject"], letter["To"]) == ("告警", "team@example.org")
    assert MESSAGE.link in letter.get_content()


@pytest.mark.parametrize(("verdict", "retry"), [(b"451 try later", True), (b"550 no such user", False)])
def test_mail_that_is_refused_fails(mail, verdict, retry):
    mail.verdict = verdict

    with pytest.raises(Undelivered, match=verdict[4:].decode()) as caught:
        mail.send()
    assert caught.value.retry == retry


def test_mail_to_another_machine_is_never_sent_in_the_clear(mail, monkeypatch):
    monkeypatch.setattr(ChannelSettings, "is_local", False)

    with pytest.raises(Undelivered, match="STARTTLS"):
        mail.send()
    assert mail.letters == []
