"""Lens charts in the shape that Kibana 8 exports, which later versions migrate on import."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

Json = dict[str, Any]


class Series(NamedTuple):
    x: Json
    metric: Json
    split: Json | None = None
    color: str | None = None


@dataclass(frozen=True)
class Chart:
    kind: str
    visualization: Json
    layers: dict[str, dict[str, Json]]  # each one's columns, by id

    def attributes(self, view: str, query: str) -> Json:
        layers = {
            name: {"columns": columns, "columnOrder": list(columns), "incompleteColumns": {}}
            for name, columns in self.layers.items()
        }
        return {
            "title": "",
            "type": "lens",
            "visualizationType": self.kind,
            "references": [
                {"type": "index-pattern", "id": view, "name": f"indexpattern-datasource-layer-{name}"}
                for name in layers
            ],
            "state": {
                "datasourceStates": {"formBased": {"layers": layers}},
                "visualization": self.visualization,
                "query": kql(query),
                "filters": [],
                "internalReferences": [],
                "adHocDataViews": {},
            },
        }


def kql(query: str) -> Json:
    return {"language": "kuery", "query": query}


def count(label: str) -> Json:
    return _column(label, "count", "___records___", "number", "ratio", {"emptyAsNull": False})


def share(label: str, field: str) -> Json:
    """Of the documents that have the field, those where it is 1."""
    percent = {"id": "percent", "params": {"decimals": 1}}
    return _column(label, "average", field, "number", "ratio", {"emptyAsNull": True, "format": percent})


def top(label: str, field: str, size: int = 10, among: Sequence[str] = ()) -> Json:
    params: Json = {
        "size": size,
        "orderDirection": "desc",
        "otherBucket": False,
        "missingBucket": False,
        "parentFormat": {"id": "terms"},
        **({"include": list(among), "includeIsRegex": False} if among else {}),
    }
    return _column(label, "terms", field, "string", "ordinal", params)


def over_time(field: str = "created_at") -> Json:
    params = {"interval": "auto", "includeEmptyRows": True, "dropPartials": False}
    return _column("Time", "date_histogram", field, "date", "interval", params)


def figure(metric: Json) -> Chart:
    visualization = {**_layer("main"), "metricAccessor": "main-metric"}
    return Chart("lnsMetric", visualization, {"main": _columns("main", metric)})


def donut(slices: Json, metric: Json) -> Chart:
    layer = {
        **_layer("main"),
        "primaryGroups": ["main-slices"],
        "metrics": ["main-metric"],
        "numberDisplay": "percent",
        "categoryDisplay": "default",
        "legendDisplay": "default",
        "nestedLegend": False,
    }
    columns = _columns("main", metric, slices=slices)
    return Chart("lnsPie", {"shape": "donut", "layers": [layer]}, {"main": columns})


def table(*rows: Json, metric: Json) -> Chart:
    columns = _columns("main", metric, **{row["sourceField"]: row for row in rows})
    visualization = {**_layer("main"), "columns": [{"columnId": name} for name in columns]}
    return Chart("lnsDatatable", visualization, {"main": columns})


def xy(series_type: str, *series: Series) -> Chart:
    """A layer for each series. Layers share their axes, so bars of one name stack."""
    layers = {f"layer{number}": one for number, one in enumerate(series)}
    visualization = {
        "preferredSeriesType": series_type,
        "legend": {"isVisible": True, "position": "bottom"},
        "valueLabels": "hide",
        "axisTitlesVisibilitySettings": {"x": False, "yLeft": False, "yRight": False},
        "layers": [
            {
                **_layer(name),
                "seriesType": series_type,
                "xAccessor": f"{name}-x",
                "accessors": [f"{name}-metric"],
                **({"splitAccessor": f"{name}-split"} if one.split else {}),
                **({"yConfig": [{"forAccessor": f"{name}-metric", "color": one.color}]} if one.color else {}),
            }
            for name, one in layers.items()
        ],
    }
    columns = {name: _columns(name, one.metric, split=one.split, x=one.x) for name, one in layers.items()}
    return Chart("lnsXY", visualization, columns)


def _layer(name: str) -> Json:
    return {"layerId": name, "layerType": "data"}


def _columns(layer: str, metric: Json, **buckets: Json | None) -> dict[str, Json]:
    """By ids that no other layer uses, outermost bucket first. Top values are ranked by the metric."""
    columns = {f"{layer}-{name}": deepcopy(column) for name, column in buckets.items() if column}
    for column in columns.values():
        if column["operationType"] == "terms":
            column["params"]["orderBy"] = {"type": "column", "columnId": f"{layer}-metric"}
    return {**columns, f"{layer}-metric": metric}


def _column(label: str, operation: str, field: str, data_type: str, scale: str, params: Json) -> Json:
    return {
        "label": label,
        "customLabel": True,
        "operationType": operation,
        "sourceField": field,
        "dataType": data_type,
        "scale": scale,
        "isBucketed": scale != "ratio",
        "params": params,
    }
