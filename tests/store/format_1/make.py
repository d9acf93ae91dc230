"""Fills an installation with invented posts, and saves what it then holds and what it says of that.

It made the JSON files beside it, and runs only on the code of commit 1451038:

    python make.py sqlite.json
    python make.py search.json http://127.0.0.1:9200
"""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import uuid
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import httpx

from tingchao.cli.wiring import Installation
from tingchao.core.claims import Verdict, verdicts
from tingchao.core.clock import BEIJING
from tingchao.core.filter import Filter
from tingchao.core.incident import judge, list_incidents
from tingchao.core.post import Post
from tingchao.core.record import Record
from tingchao.core.reviews import Review, reviews
from tingchao.core.rules import saved_rules
from tingchao.stream.kafka.messages import Message

NOON = datetime(2026, 3, 14, 12, tzinfo=BEIJING)
SETTINGS = """
[[topics]]
name = "夜市搬迁"
keywords = ["夜市"]
target = "夜市搬迁"

[[alerts.rules]]
name = "any-abuse"
kind = "threshold"
min_posts = 4
min_voices = 3
where = { platform = "weibo" }
"""
TALK = [
    {"text": "#夜市搬迁# 支持搬迁，晚上终于能睡个好觉了"},
    {"text": "我反对把夜市搬走，摊主们靠什么生活", "likes": 12},
    {"text": "新地方离地铁太远了", "topic": "夜市搬迁"},
    {"text": "转发微博"},
    {"text": "昨晚的足球比赛主队三比零获胜，前锋梅开二度，球迷在看台上欢呼", "topic": "体育"},
    {"text": "今天的熱鬧就到这里", "created_at": "2026-03-13"},
]
ABUSE = ["你这个傻逼", "脑残玩意去死吧", "贱人就是恶心", "全家都是畜生", "蠢货滚远点", "废物东西真该死"]
REPORTS = [
    ["export"],
    ["export", "--run", "march"],
    ["alerts", "list", "--run", "march", "--json"],
    ["reviews", "export"],
    ["evidence", "list", "--json"],
]


def tingchao(*arguments, input=""):
    command = [sys.executable, "-m", "tingchao.cli", *arguments]
    return subprocess.run(command, input=input, stdout=subprocess.PIPE, text=True, check=True).stdout


def write_rows(name, rows, first):
    with Path(name).open("w") as file:
        for n, row in enumerate(rows, first):
            at = (NOON + timedelta(seconds=10 * n)).isoformat()
            print(json.dumps({"id": str(n), "created_at": at, "user_id": f"u{n % 7}"} | row), file=file)


def fill(installation, spread):
    store = installation.store
    write_rows("talk.jsonl", TALK, 1)
    write_rows("abuse.jsonl", [{"text": f"夜市的摊主，{words}，傻逼"} for words in ABUSE], 10)
    for name in ("talk.jsonl", "abuse.jsonl"):
        tingchao("import", name)
        if spread:  # over full blocks, whose columns are saved
            filler = [
                Post(id=name + str(n), platform="filler", created_at=NOON, text="") for n in range(4096)
            ]
            store.upsert([Record(post) for post in filler])
    store.delete(Filter(platform="filler"))
    tingchao("replay", "abuse.jsonl", "--run", "march")
    judge(store.state, list_incidents(store.state, "march")[0].id, "real", "march")
    saved_rules(store.state).update("any-abuse", lambda rule: rule.model_copy(update={"min_posts": 5}))
    review = Review(
        id="2", bullying="none", stance={"夜市搬迁": "against"}, drawn_from=Filter(topic="夜市搬迁")
    )
    reviews(store.state).put(review.key, review)
    verdict = Verdict(
        run="live",
        post="weibo:3",
        created_at=NOON,
        claim="新地方离地铁太远了",
        role="spreads",
        verdict="refuted",
        confidence=0.9,
        evidence=[{"id": "e1", "text": "新址紧邻地铁站"}],
        subject="e1",
        subject_title="通告",
        model="invented",
        checked_at=NOON,
    )
    verdicts(store.state).put(verdict.name, verdict)
    Path("evidence.jsonl").write_text(json.dumps({"id": "e1", "title": "通告", "text": "新址紧邻地铁站"}))
    tingchao("evidence", "add", "evidence.jsonl")
    tingchao("users", "add", "mei", input="an invented password\n")
    store.refresh()


def dump(path):
    with closing(sqlite3.connect(path)) as database:
        return [*database.iterdump(), "PRAGMA user_version = 1;"]


def indices(url, prefix):
    found = {}
    for kind in ("posts", "incidents", "verdicts", "state"):
        httpx.post(f"{url}/{prefix}-{kind}/_refresh").raise_for_status()
        (template,) = httpx.get(f"{url}/_index_template/{prefix}-{kind}").json()["index_templates"]
        hits = httpx.get(f"{url}/{prefix}-{kind}/_search?size=1000").json()["hits"]["hits"]
        found[kind] = {
            "template": template["index_template"] | {"index_patterns": []},
            "documents": {hit["_id"]: hit["_source"] for hit in hits},
        }
    return found


def main(output, url=None):
    output, prefix = Path(output).resolve(), f"fixture-{uuid.uuid4().hex[:8]}"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("tingchao.toml").write_text(SETTINGS)
        os.environ["TINGCHAO_HOME"] = f"{folder}/home"
        if url:
            os.environ.update(TINGCHAO_ELASTICSEARCH__URL=url, TINGCHAO_ELASTICSEARCH__PREFIX=prefix)
        with Installation() as installation:
            fill(installation, spread=not url)
            saved = {
                "settings": SETTINGS,
                "reports": {" ".join(command): tingchao(*command).splitlines() for command in REPORTS},
                "voices": {mark.key: mark.voice for mark in installation.store.marks(Filter())},
            }
            waiting = Post(
                id="99", created_at=NOON, text="夜市还在排队", topics=("排队",), voice="v", likes=1
            )
            if url:
                saved["message"] = Message(version=1, run="live", post=waiting).encode().decode()
                saved["indices"] = indices(url, prefix)
                installation.store.drop()
            else:
                installation.log.append([waiting])
                saved["files"] = {name: dump(f"home/{name}") for name in ("store.db", "log.db")}
    output.write_text(json.dumps(saved, ensure_ascii=False, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
