"""Loopback stand-ins for the outside services, with the paging, limits and errors that those document."""

import html
import json
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from string import ascii_letters, digits
from urllib.parse import parse_qsl, unquote, urlsplit

from tingchao.core.clock import now

COOKIE = "SUB=cookie-0f3a9c; MLOGIN=1"
TOKEN = "2.00token-7be41d"
NAME, MENTIONED, UID = "薄荷味的周三", "巷口修伞匠", 7391004000
# Nothing of this may be stored, queued or logged. Every author's uid starts like UID.
PRIVATE = (NAME, MENTIONED, str(UID)[:8], "minty_wednesday", "cookie-0f3a9c", "token-7be41d", "云岭市")


@dataclass
class Request:
    path: str
    query: dict
    headers: object
    body: bytes
    at: datetime


@dataclass
class Answer:
    body: object = b""  # bytes, or a value to send as JSON
    status: int = 200
    headers: dict = field(default_factory=dict)


class Server:
    """Records each request. `interfere(request)` may answer in place of `answer`."""

    def __init__(self, clock=now):
        self.clock = clock
        self.requests = []
        self.interfere = lambda request: None
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.respond = self._respond
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def answer(self, request):
        return Answer({})

    def fail(self, answer, *, after=0, times=10**9, path=""):
        """Give `answer` to some of the coming requests for a path."""
        calls = count()
        self.interfere = lambda r: answer if path in r.path and after <= next(calls) < after + times else None

    def recover(self):
        self.interfere = lambda request: None

    def _respond(self, target, headers, body):
        parts = urlsplit(target)
        request = Request(unquote(parts.path), dict(parse_qsl(parts.query)), headers, body, self.clock())
        self.requests.append(request)
        return self.interfere(request) or self.answer(request)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.respond(self.path, self.headers, sent)
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(body), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@dataclass
class ServedPost:
    """A Weibo post or comment."""

    id: str
    at: datetime
    text: str
    author: int
    under: str | None = None
    repost_of: "ServedPost | None" = None
    is_pinned: bool = False
    is_listed: bool = True

    @property
    def bid(self):
        def base62(number):
            return (base62(number // 62) if number >= 62 else "") + (digits + ascii_letters)[number % 62]

        head, *rest = (base62(int(group)) for group in (self.id[:2], self.id[2:9], self.id[9:]))
        return head + "".join(group.zfill(4) for group in rest)


class Platform(Server):
    """What was posted on Weibo. Subclasses show it in different ways."""

    def __init__(self, clock=now):
        super().__init__(clock)
        self.entries = []
        self._sequence = count(1)

    def add(self, text="夜市要搬了", *, ago=0, **fields):
        at = (self.clock() - timedelta(seconds=ago)).replace(microsecond=0)
        number = next(self._sequence)
        entry_id = (int(at.timestamp()) - 515_483_463) << 22 | number
        self.entries.append(ServedPost(str(entry_id), at, text, UID + number % 100, **fields))
        return self.entries[-1]

    def add_many(self, how_many, text="夜市要搬了", **fields):
        return [self.add(text, **fields) for _ in range(how_many)]

    def ids(self):
        return sorted(entry.id for entry in self.entries)

    def listed(self, keyword="", under=None):
        matching = [e for e in self.entries if e.is_listed and e.under == under and keyword in e.text]
        return sorted(matching, key=lambda entry: (entry.is_pinned, entry.id), reverse=True)

    def shown(self, entry):
        is_long = len(entry.text) > 140
        return {
            "id": entry.id,
            "created_at": entry.at.strftime("%a %b %d %H:%M:%S +0800 %Y"),
            "text": entry.text[:140] + ' ...<a href="/status/1">全文</a>' if is_long else entry.text,
            "isLongText": is_long,
            "user": {"id": entry.author, "screen_name": NAME},
            "region_name": "发布于 云岭市",
            "mblogtype": 2 if entry.is_pinned else 0,
            "attitudes_count": "1.2万",
            "comments_count": sum(other.under == entry.id for other in self.entries),
            "retweeted_status": self.shown(entry.repost_of) if entry.repost_of else None,
        }


EMPTY = Answer({"ok": 0, "msg": "这里还没有内容", "data": {"cards": []}})
SIGN_IN = Answer({"ok": -100, "url": "https://passport.example/sso/signin"})


class WeiboSite(Platform):
    """m.weibo.cn: ten to a page, fifty pages deep."""

    cookie = COOKIE
    lists_comments_by_time = True
    depth = 50

    def answer(self, request):
        is_signed_in = request.headers["Cookie"] == self.cookie
        if request.path == "/api/config":
            return _ok({"login": is_signed_in})
        routes = {
            "/api/container/getIndex": self._search,
            "/statuses/show": self._show,
            "/statuses/extend": self._extend,
            "/api/comments/show": self._newest_comments,
            "/comments/hotflow": self._hottest_comments,
        }
        return routes[request.path](request.query) if is_signed_in else SIGN_IN

    def _page(self, entries, query):
        page = int(query["page"])
        return entries[(page - 1) * 10 : page * 10] if page <= self.depth else []

    def _search(self, query):
        container = dict(parse_qsl(query["containerid"]))
        found = self.listed(container["q"])
        if container["100103type"] == "60":
            commented = {entry.under for entry in self.entries}
            found = [entry for entry in found if entry.id in commented]
        cards = [{"card_type": 9, "mblog": self.shown(entry)} for entry in self._page(found, query)]
        grouped = [*cards[:3], {"card_type": 11, "card_group": cards[3:]}, {"card_type": 4, "desc": "更多"}]
        return _ok({"cards": grouped}) if cards else EMPTY

    def _show(self, query):
        found = [entry for entry in self.entries if entry.id == query["id"]]
        return _ok(self.shown(found[0])) if found else Answer("<html>微博不存在</html>".encode())

    def _extend(self, query):
        return _ok({"longTextContent": next(entry.text for entry in self.entries if entry.id == query["id"])})

    def _newest_comments(self, query):
        comments = self.listed(under=query["id"])
        shown = [
            self.shown(e) | {"created_at": self._ago(e), "like_counts": 3}
            for e in self._page(comments, query)
        ]
        if not shown or not self.lists_comments_by_time:
            return Answer({"ok": 0, "msg": "暂无数据"})
        return _ok({"data": shown, "total_number": len(comments), "max": -(-len(comments) // 10)})

    def _ago(self, entry):
        minutes = int((self.clock() - entry.at).total_seconds() // 60)
        return f"{minutes // 60}小时前" if minutes >= 60 else f"{minutes}分钟前" if minutes else "刚刚"

    def _hottest_comments(self, query):
        comments = sorted(self.listed(under=query["id"]), key=lambda entry: int(entry.id) * 7919 % 101)
        start = int(query.get("max_id", 0))
        assert int(query["max_id_type"]) == (start >= 40), "max_id_type must be sent back"
        shown = [self.shown(e) | {"rootid": e.id, "comments": False} for e in comments[start : start + 20]]
        following = start + 20 if start + 20 < min(len(comments), 260) else 0
        listing = {"data": shown, "total_number": len(comments), "max_id": following}
        return _ok(listing | {"max_id_type": int(following >= 40)}) if shown else Answer({"ok": 0})


def _ok(data):
    return Answer({"ok": 1, "data": data})


def api_error(code):
    return Answer({"request": "/2/", "error_code": code, "error": "refused"}, 403)


class WeiboApi(Platform):
    """`since_id` is exclusive and `max_id` inclusive. A hidden post leaves its page short."""

    calls_a_day = 10**9
    hidden = frozenset()

    def answer(self, request):
        query = request.query
        if request.headers["Authorization"] != f"OAuth2 {TOKEN}":
            return api_error("21327")
        if sum(request.at - other.at < timedelta(days=1) for other in self.requests) > self.calls_a_day:
            return api_error(10023)
        if request.path == "/2/search/statuses/limited.json":
            return self._search(query)
        under = query.get("id")
        if under and under not in self.ids():
            return api_error(20101)
        newest = int(query["max_id"]) or 10**19
        found = [e for e in self.listed(under=under) if int(query["since_id"]) < int(e.id) <= newest]
        page, rest = found[: int(query["count"])], found[int(query["count"]) :]
        shown = [self._shown(entry) for entry in page if entry.id not in self.hidden]
        return Answer(
            {"comments" if under else "statuses": shown, "next_cursor": int(rest[0].id) if rest else 0}
        )

    def _search(self, query):
        found = [e for e in self.listed(query["q"]) if e.at.timestamp() <= int(query["endtime"])][:1000]
        if query.get("dup") != "0":
            found = list({entry.text: entry for entry in found}.values())
        size, page = min(int(query["count"]), 50), int(query["page"])
        return Answer({"statuses": [self._shown(entry) for entry in found[(page - 1) * size : page * size]]})

    def _shown(self, entry):
        return self.shown(entry) | {
            "id": int(entry.id),
            "status": {"id": entry.under} if entry.under else None,
        }


class RssHub(Platform):
    """The keyword route: one page of ten, each led by a link to its author."""

    def answer(self, request):
        entries = self.listed()[:10]
        etag = f'"{"-".join(entry.id for entry in entries)}"'
        if request.headers["If-None-Match"] == etag:
            return Answer(status=304)
        items = "".join(
            f"<item><title>{NAME}: 微博</title><description>{html.escape(self._description(e))}</description>"
            f"<guid>https://weibo.com/{e.author}/{e.bid}</guid><author>{NAME}</author>"
            f"<pubDate>{format_datetime(e.at.astimezone(UTC), usegmt=True)}</pubDate></item>"
            for e in entries
        )
        feed = f'<?xml version="1.0" encoding="UTF-8"?><rss version="2.0"><channel>{items}</channel></rss>'
        return Answer(feed.encode(), headers={"ETag": etag, "Content-Type": "application/xml"})

    def _description(self, entry, at=""):
        byline = f'<a href="https://weibo.com/{entry.author}" target="_blank">{at}{NAME}</a>:&ensp;'
        quoted = (
            entry.repost_of
            and f"<br><blockquote> - 转发 {self._description(entry.repost_of, '@')}</blockquote>"
        )
        return byline + entry.text + (quoted or "")


class Mastodon(Server):
    """Newest first, 40 at most. `min_id` gives the posts right after it."""

    access = "public"
    first_id = 990  # ids are strings, and here they gain a digit

    def __init__(self, clock=now):
        super().__init__(clock)
        self.statuses = []

    def add(self, text="the market is moving", tag="NightMarket", **fields):
        self.statuses.append(
            {
                "id": str(self.first_id + len(self.statuses)),
                "uri": f"https://origin.example/users/minty_wednesday/statuses/{len(self.statuses)}",
                "created_at": self.clock().astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z"),
                "content": f"<p>{text}</p>",
                "account": {"acct": "minty_wednesday", "url": "https://origin.example/@minty_wednesday"},
                "tags": [{"name": tag.lower()}],
                **fields,
            }
        )
        return self.statuses[-1]

    def answer(self, request):
        if request.path == "/api/v2/instance":
            access = {"hashtag_feeds": {"local": self.access, "remote": self.access}}
            return Answer({"configuration": {"timelines_access": access}})
        tag = {"name": request.path.removeprefix("/api/v1/timelines/tag/").lower()}
        tagged = [status for status in self.statuses if tag in status["tags"]]
        if self.access == "authenticated" and request.headers["Authorization"] != f"Bearer {TOKEN}":
            return Answer({"error": "This method requires an authenticated user"}, 401)
        if not tagged:
            return Answer({"error": "Record not found"}, 404)
        limit = min(int(request.query.get("limit", 20)), 40)
        if "min_id" in request.query:
            page = [status for status in tagged if int(status["id"]) > int(request.query["min_id"])][:limit]
        else:
            page = tagged[-limit:]
        return Answer([] if self.access == "disabled" else page[::-1])
