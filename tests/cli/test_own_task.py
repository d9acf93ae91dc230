"""A task of twenty labels, from `teach` to everything that reads labels, with the shipped model."""

import csv
import io
import json
import re
from datetime import timedelta

import httpx
import pytest

from tests.conftest import SEARCH
from tests.factories import NOON, make_post
from tingchao.app.installation import Installation
from tingchao.core.tasks import tasks_in_force
from tingchao.dashboard.kibana.objects import saved_objects
from tingchao.store.elastic.indices import FIELDS

GOODS = re.findall("..", "手机冰箱口红球鞋奶粉耳机沙发轮胎钢琴猫粮茶叶帐篷眼镜牙膏火锅机票手表窗帘吉他雨伞")
FRAMES = ["{0}到了，{0}不错", "我的{0}坏了", "求推荐{0}", "{0}怎么退，{0}有问题", "新买的{0}"]
LAST = GOODS[-1]
RULE = f'[[alerts.rules]]\nname = "goods"\nlabel = "商品={LAST}"\ngroup_by = "all"\n'


def write_rows(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def store_posts(installation):
    """Two hours with a post a minute on all goods in turn, and then ten minutes of 40 on the last."""
    timed = [(minute, GOODS[minute % 20]) for minute in range(120)] + [(120 + n / 4, LAST) for n in range(40)]
    installation.step.process(
        [
            make_post(n, f"{goods}好贵，{goods}", NOON + timedelta(minutes=at))
            for n, (at, goods) in enumerate(timed)
        ]
    )


def kibana_counts(installation, prefix):
    """What the task's panel asks of the search server, and gets."""
    *_, dashboard = saved_objects(prefix, tasks_in_force(installation.store.state).values())
    (panel,) = (one for one in json.loads(dashboard["attributes"]["panelsJSON"]) if one["title"] == "商品")
    layers = panel["embeddableConfig"]["attributes"]["state"]["datasourceStates"]["formBased"]["layers"]
    column = layers["layer0"]["columns"]["layer0-x"]
    terms = {"field": column["sourceField"], **{name: column["params"][name] for name in ("size", "include")}}
    assert (FIELDS["posts"][terms["field"]]["type"], len(terms["include"])) == ("keyword", 20)
    if not installation.settings.elasticsearch.url:
        return None
    answer = httpx.post(
        f"{SEARCH}/{prefix}-posts/_search", json={"aggs": {"it": {"terms": terms}}}, timeout=60
    )
    return {one["key"]: one["doc_count"] for one in answer.json()["aggregations"]["it"]["buckets"]}


@pytest.mark.parametrize("kind", ["sqlite", pytest.param("search", marks=pytest.mark.cluster)])
def test_twenty_labels_reach_filter_rule_export_and_kibana(
    tingchao, tmp_path, prefix, kind, request, monkeypatch
):
    if kind == "search":
        request.getfixturevalue("search_store")
        monkeypatch.setenv("TINGCHAO_ELASTICSEARCH__URL", SEARCH)
        monkeypatch.setenv("TINGCHAO_ELASTICSEARCH__PREFIX", prefix)
    (tmp_path / "tingchao.toml").write_text(RULE, "utf-8")
    examples = ({"text": frame.format(goods), "label": goods} for goods in GOODS for frame in FRAMES)
    with Installation() as installation:
        store_posts(installation)
        tingchao("teach", "商品", write_rows(tmp_path / "goods.jsonl", examples))

        table = tingchao("export", "--label", f"商品={LAST}", "--format", "csv").stdout
        assert [row["labels.商品"] for row in csv.DictReader(io.StringIO(table))] == [LAST] * 46
        (trial,) = json.loads(tingchao("backtest", "--rule", "goods", "--json").stdout)["trials"]
        assert [incident["opened_at"][:15] for incident in trial["incidents"]] == ["2026-03-14T14:0"]
        expected = {f"商品={goods}": 46 if goods == LAST else 6 for goods in GOODS}
        assert kibana_counts(installation, prefix) == (expected if kind == "search" else None)

    tingchao("teach", "商品", "--forget")
    assert "The rule goods cannot fire" in tingchao("alerts", "rules").stderr
    assert {json.dumps(json.loads(row)["labels"]) for row in tingchao("export").stdout.splitlines()} == {"{}"}
