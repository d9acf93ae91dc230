"""The model card: the prose in `card.md.jinja`, around the figures that the stages measured."""

import json
from pathlib import Path

import jinja2

from recipe.corpus import HERE


def model_card(work: Path) -> str:
    measured = {name: json.loads((work / f"{name}.json").read_text()) for name in ("figures", "pbmsv")}
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    environment.filters |= {"score": "{:.3f}".format, "share": "{:.1%}".format}
    template = environment.from_string((HERE / "card.md.jinja").read_text(encoding="utf-8"))
    return template.render(measured["figures"], pbmsv=measured["pbmsv"])
