"""The model card: the prose in `card.md.jinja`, around the figures that the stages measured."""

import json
from pathlib import Path

import jinja2

from recipe.corpus import HERE
from recipe.workshop import Workshop, write_whole


def model_card(shop: Workshop, result: Path) -> None:
    figures = json.loads((shop.work / "figures.json").read_bytes())
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    environment.filters |= {"score": "{:.3f}".format, "share": "{:.1%}".format}
    template = environment.from_string((HERE / "card.md.jinja").read_text(encoding="utf-8"))
    making = {"layers": shop.layers, "taught": (shop.work / "teacher_answers.pt").exists()}
    write_whole(template.render(figures | making, sources=shop.corpus.rows("unlabelled/sources")), result)
