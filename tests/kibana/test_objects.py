"""The saved objects, read as Kibana would read them, against the real mappings and a real server."""

import json
import re

import httpx
import pytest

from tests.conftest import SEARCH
from tests.factories import NOON, make_record
from tingchao.core.claims import Verdict, verdicts
from tingchao.core.incident import Incident, incidents
from tingchao.core.measurement import Group, Measurement
from tingchao.core.tasks import BUILT_IN, describe_task
from tingchao.dashboard.kibana.objects import ndjson
from tingchao.store.elastic.indices import FIELDS

TYPES_FOR = {"terms": {"keyword"}, "date_histogram": {"date"}, "average": {"byte", "long", "float"}}
# The second is named like a panel that is always there, but for its letter case.
REFUND, ODD = describe_task("退款", ["是", "否"]), describe_task("posts", ["a,b", ".*"])


class Export:
    def __init__(self, prefix, tasks):
        self.objects = {
            (saved["type"], saved["id"]): saved
            for saved in map(json.loads, ndjson(prefix, tasks).splitlines())
        }
        self.dashboard = self.objects["dashboard", f"{prefix}-public-opinion"]
        self.panels = json.loads(self.dashboard["attributes"]["panelsJSON"])
        self.filters = search_source(self.dashboard)["filter"]

    def follow(self, saved, name):
        (reference,) = (reference for reference in saved["references"] if reference["name"] == name)
        return self.objects[reference["type"], reference["id"]]

    def layers(self):
        """Each chart's title, data view, query and columns in order."""
        for panel in self.panels:
            if panel["type"] == "lens":
                state = panel["embeddableConfig"]["attributes"]["state"]
                for name, layer in state["datasourceStates"]["formBased"]["layers"].items():
                    view = self.follow(
                        self.dashboard, f"{panel['panelIndex']}:indexpattern-datasource-layer-{name}"
                    )
                    columns = [layer["columns"][column] for column in layer["columnOrder"]]
                    yield panel["title"], view["attributes"], state["query"]["query"], columns

    def lists(self):
        """Each list's title, data view, query and saved search."""
        for panel in self.panels:
            if panel["type"] == "search":
                search = self.follow(self.dashboard, f"{panel['panelIndex']}:{panel['panelRefName']}")
                source = search_source(search)
                view = self.follow(search, source["indexRefName"])
                yield panel["title"], view["attributes"], source["query"]["query"], search["attributes"]


def search_source(saved):
    return json.loads(saved["attributes"]["kibanaSavedObjectMeta"]["searchSourceJSON"])


def conditions(kql):
    return dict(re.fullmatch(r"(\S+): (\S+)", clause).groups() for clause in kql.split(" and ") if clause)


def type_of(view, field):
    mapping = {"properties": FIELDS[view["title"].rpartition("-")[2]]}
    for name in field.split("."):
        mapping = mapping["properties"][name]
    return mapping["type"]


@pytest.fixture
def export(prefix):
    return Export(prefix, [*BUILT_IN.values(), REFUND, ODD])


def test_every_reference_resolves(export):
    for saved in export.objects.values():
        assert all(export.follow(saved, reference["name"]) for reference in saved["references"])
    assert all(export.follow(export.dashboard, pill["meta"]["indexRefName"]) for pill in export.filters)
    titles = {title for title, *_ in (*export.layers(), *export.lists())}
    assert titles == {panel["title"] for panel in export.panels}


def test_every_chart_uses_exactly_its_own_columns(export):
    for panel in export.panels:
        if panel["type"] == "lens":
            state = panel["embeddableConfig"]["attributes"]["state"]
            layers = state["datasourceStates"]["formBased"]["layers"]
            columns = [column for layer in layers.values() for column in layer["columns"]]
            named = set(re.findall(r'"((?:main|layer\d)-\w+)"', json.dumps(state["visualization"])))
            assert sorted(named) == sorted(columns)
            for layer in layers.values():
                rankings = [column["params"].get("orderBy") for column in layer["columns"].values()]
                assert {ranking["columnId"] for ranking in rankings if ranking} <= {layer["columnOrder"][-1]}


def test_panels_tile_the_grid(export):
    grids = [panel["gridData"] for panel in export.panels]
    cells = [(g["x"] + x, g["y"] + y) for g in grids for x in range(g["w"]) for y in range(g["h"])]
    assert sorted(cells) == [(x, y) for x in range(48) for y in range(len(cells) // 48)]
    assert len({grid["i"] for grid in grids}) == len(grids)


def test_every_field_is_mapped_with_a_fitting_type(export):
    for _, view, query, _ in (*export.layers(), *export.lists()):
        assert type_of(view, view["timeFieldName"]) == "date"
        assert all(type_of(view, field) for field in ("run", *conditions(query)))
    for _, view, _, columns in export.layers():
        for column in columns:
            if column["operationType"] != "count":
                assert type_of(view, column["sourceField"]) in TYPES_FOR[column["operationType"]]
    for _, view, _, search in export.lists():
        assert all(type_of(view, field) != "object" for field in search["columns"])


def test_kibana_is_not_pointed_at_the_private_index(export, prefix):
    views = {
        saved["attributes"]["title"] for (kind, _), saved in export.objects.items() if kind == "index-pattern"
    }
    assert views == {f"{prefix}-posts", f"{prefix}-incidents", f"{prefix}-verdicts"}


def fill(store, run):
    store.upsert(
        [
            make_record(
                1,
                bullying="gender",
                topics=("夜市",),
                conversation="9",
                stance={"甲": "favor", "乙": "against"},
                taught=["甲", "乙"],
                danger="threat",
                labels={REFUND: "是", ODD: "a,b"},
            ),
            make_record(
                2,
                ethics="moral",
                category="sports",
                topics=("夜市",),
                stance={"甲": "favor"},
                emotion="happy",
            ),
            make_record(3, bullying=None, kind="repost", text="转发微博"),
            make_record(4, bullying=None, precision="day"),
        ],
        run,
    )
    measurement = Measurement(
        rule="spike", kind="spike", group=Group("topic", "夜市"), since=NOON, until=NOON, posts=9, flagged=5
    )
    times = dict.fromkeys(("started_at", "opened_at", "raised_at", "last_flagged_at"), NOON)
    for name, changes in {"open": {}, "pending": {"opened_at": None}, "shadow": {"shadow": True}}.items():
        incident = Incident(
            id=name, run=run, rule="spike", signals=(measurement,), peak=measurement, **times | changes
        )
        incidents(store.state).put(incident.key, incident)
    for role in ("spreads", "debunks"):
        verdict = Verdict(
            run=run,
            post=f"weibo:{role}",
            created_at=NOON,
            claim="夜市明天关门",
            role=role,
            verdict="refuted",
            confidence=0.9,
            evidence=(),
            subject="1",
            subject_title="夜市照常",
            model="fake",
            checked_at=NOON,
        )
        verdicts(store.state).put(verdict.name, verdict)


def aggregation(columns):
    column, *inner = columns
    field = column["sourceField"]
    match column["operationType"]:
        case "count":
            return {}
        case "average":
            return {"it": {"avg": {"field": field}}}
        case "terms":
            limits = {name: value for name, value in column["params"].items() if name in ("size", "include")}
            return {"it": {"terms": {"field": field, **limits}, "aggs": aggregation(inner)}}
        case "date_histogram":
            return {
                "it": {"date_histogram": {"field": field, "fixed_interval": "1h"}, "aggs": aggregation(inner)}
            }


def rows(bucket):
    """Each path of terms, with the figure at its end."""
    if "it" not in bucket:
        return [(bucket["doc_count"],)]
    if "value" in bucket["it"]:
        return [(bucket["it"]["value"],)]
    return [
        row if "key_as_string" in inner else (inner["key"], *row)
        for inner in bucket["it"]["buckets"]
        for row in rows(inner)
    ]


@pytest.mark.cluster
def test_every_panel_shows_the_right_figures_from_the_server(export, search_store, prefix):
    for run in ("live", "trial"):
        fill(search_store, run)

    def search(view, kql, **body):
        clauses = [pill["query"] for pill in export.filters] + [
            {"exists": {"field": field}} if value == "*" else {"match": {field: value}}
            for field, value in conditions(kql).items()
        ]
        index = f"{SEARCH}/{view['title']}"
        httpx.post(f"{index}/_refresh", timeout=60).raise_for_status()
        answer = httpx.post(
            f"{index}/_search", json={"query": {"bool": {"filter": clauses}}, **body}, timeout=60
        )
        return answer.raise_for_status().json()

    shown = {}
    for title, view, kql, columns in export.layers():
        answer = search(view, kql, aggs=aggregation(columns))
        whole = {"doc_count": answer["hits"]["total"]["value"], **answer.get("aggregations", {})}
        shown.setdefault(title, []).append(rows(whole))
    for title, view, kql, saved in export.lists():
        hits = search(view, kql, sort=[dict(saved["sort"])])["hits"]["hits"]
        assert all(hit["_source"].keys() >= set(saved["columns"]) for hit in hits)
        shown[title] = sorted(hit["_source"][saved["columns"][0]] for hit in hits)
    assert shown == {
        "Posts": [[(4,)]],
        "Bullying": [[(0.5,)]],
        "Gender bullying": [[(1,)]],
        "Incidents": [[(1,)]],
        "Volume": [[("post", 2), ("repost", 1)]],
        "Bullying share": [[(0.5,)]],
        "Danger": [[("threat", 1)]],
        "Emotion": [[("happy", 1)]],
        "退款": [[("退款=是", 1)]],
        "posts": [[(r"posts=a\,b", 1)]],
        "Your own labels": [[(r"posts=a\,b", 1), ("退款=是", 1)]],
        "Conduct reported": [[("moral", 1), ("none", 1)]],
        "Stance by taught target": [[("甲", 1)], [("乙", 1)], []],
        "Category": [[("sports", 1)]],
        "Top topics": [[("夜市", 2)]],
        "Conversations with most bullying": [[("9", 1)]],
        "Incidents by rule": [[("spike", 1)]],
        "Latest incidents": ["open"],
        "Spread of refuted claims": [[("夜市照常", 1)]],
        "Claims": [[("夜市照常", "refuted", "debunks", 1), ("夜市照常", "refuted", "spreads", 1)]],
        "Latest posts": ["今天的夜市真热闹"] * 3 + ["转发微博"],
    }
