"""The saved objects: a data view for each index, the lists of documents, and the dashboard."""

import json
from collections.abc import Iterable, Iterator
from typing import Final

from tingchao.core.tasks import Task
from tingchao.dashboard.kibana.lens import Chart, Json, kql
from tingchao.dashboard.kibana.panels import VIEWS, Panel, rows

_GRID_WIDTH: Final = 48
# Without these Kibana takes an object for a very old one, and damages it by migrating it.
_SHAPES: Final = {"index-pattern": "8.0.0", "search": "8.0.0", "dashboard": "8.9.0"}
_UNREADABLE: Final = ("record", "body", "internal", "internal.*")  # fields that are not for people


def dashboard_id(prefix: str) -> str:
    return f"{prefix}-public-opinion"


def ndjson(prefix: str, tasks: Iterable[Task]) -> str:
    """A file for Kibana's import. Ids follow from the prefix, so importing again replaces the objects."""
    return "".join(f"{json.dumps(saved, ensure_ascii=False)}\n" for saved in saved_objects(prefix, tasks))


def saved_objects(prefix: str, tasks: Iterable[Task]) -> list[Json]:
    objects = [_data_view(f"{prefix}-{view}", time_field) for view, time_field in VIEWS.items()]
    panels, references = [], []
    for panel, grid in _laid_out(tasks):
        name, view = grid["i"], f"{prefix}-{panel.view}"
        placed = {"title": panel.title, "panelIndex": name, "gridData": grid}
        if isinstance(panel.content, Chart):
            attributes = panel.content.attributes(view, panel.query)
            panels.append({**placed, "type": "lens", "embeddableConfig": {"attributes": attributes}})
            used = attributes["references"]
        else:
            objects.append(_search(f"{prefix}-{name}", view, panel))
            panels.append(
                {**placed, "type": "search", "embeddableConfig": {}, "panelRefName": f"panel_{name}"}
            )
            used = [{"type": "search", "id": f"{prefix}-{name}", "name": f"panel_{name}"}]
        references += [{**reference, "name": f"{name}:{reference['name']}"} for reference in used]
    return [*objects, _dashboard(prefix, panels, references)]


def _laid_out(tasks: Iterable[Task]) -> Iterator[tuple[Panel, Json]]:
    y = 0
    for height, panels in rows(tasks):
        width = _GRID_WIDTH // len(panels)
        for place, panel in enumerate(panels):
            name = panel.id or panel.title.lower().replace(" ", "-")
            yield panel, {"i": name, "x": place * width, "y": y, "w": width, "h": height}
        y += height


def _data_view(index: str, time_field: str) -> Json:
    attributes = {
        "title": index,
        "name": index,
        "timeFieldName": time_field,
        "sourceFilters": json.dumps([{"value": field} for field in _UNREADABLE]),
    }
    return _saved("index-pattern", index, attributes, [])


def _search(search_id: str, view: str, panel: Panel) -> Json:
    reference = "kibanaSavedObjectMeta.searchSourceJSON.index"
    source = {"query": kql(panel.query), "filter": [], "indexRefName": reference}
    attributes = {
        "title": f"{panel.title} ({view})",
        "description": "",
        "columns": panel.content,
        "sort": [[VIEWS[panel.view], "desc"]],
        "kibanaSavedObjectMeta": {"searchSourceJSON": json.dumps(source)},
    }
    return _saved("search", search_id, attributes, [{"type": "index-pattern", "id": view, "name": reference}])


def _dashboard(prefix: str, panels: list[Json], references: list[Json]) -> Json:
    reference = "kibanaSavedObjectMeta.searchSourceJSON.filter[0].meta.index"
    # A filter and not a query, which a search would overwrite and so count replayed posts again.
    live_only = {
        "$state": {"store": "appState"},
        "meta": {
            "type": "phrase",
            "key": "run",
            "params": {"query": "live"},
            "alias": None,
            "negate": False,
            "disabled": False,
            "indexRefName": reference,
        },
        "query": {"match_phrase": {"run": "live"}},
    }
    attributes = {
        "title": f"Public opinion ({prefix})",
        "description": "Volume, every label, taught stances, incidents and claims.",
        "version": 1,
        "timeRestore": True,
        "timeFrom": "now-24h",
        "timeTo": "now",
        "refreshInterval": {"pause": False, "value": 10_000},
        "optionsJSON": json.dumps({"useMargins": True, "syncCursor": True, "hidePanelTitles": False}),
        "panelsJSON": json.dumps(panels),
        "kibanaSavedObjectMeta": {"searchSourceJSON": json.dumps({"query": kql(""), "filter": [live_only]})},
    }
    filtered = {"type": "index-pattern", "id": f"{prefix}-posts", "name": reference}
    return _saved("dashboard", dashboard_id(prefix), attributes, [filtered, *references])


def _saved(kind: str, object_id: str, attributes: Json, references: list[Json]) -> Json:
    return {
        "type": kind,
        "id": object_id,
        "attributes": attributes,
        "references": references,
        "coreMigrationVersion": "8.8.0",
        "typeMigrationVersion": _SHAPES[kind],
    }
