"""Templates, in each language. They escape every value, so users' text stays text."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from tingchao.core.measurement import Language as Code
from tingchao.core.tasks import BUILT_IN
from tingchao.dashboard import charts
from tingchao.dashboard.language import interval, language, moment, percent
from tingchao.dashboard.legends import NEUTRAL, badges, largest_labels, ordered_labels
from tingchao.dashboard.queries.harm import harmful
from tingchao.dashboard.queries.posts import labels_of


def render(code: Code, template: str, **context: object) -> str:
    return _environment(code).get_template(template).render(context)


@cache
def _environment(code: Code) -> Environment:
    environment = Environment(
        loader=PackageLoader("tingchao.dashboard"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    spoken = language(code)
    environment.globals.update(
        _=spoken.say,
        name=spoken.name,
        interval=interval,
        lang=code,
        charts=charts,
        badges=badges,
        harmful=harmful,
        labels_of=labels_of,
        largest_labels=largest_labels,
        ordered_labels=ordered_labels,
        NEUTRAL=NEUTRAL,
        LABEL_FIELDS=("label", *BUILT_IN),  # those of a filter
    )
    environment.filters.update(
        percent=percent,
        moment=moment,
        duration=spoken.duration,
        number="{:,}".format,
        platform_title=spoken.platform,
        translate=spoken.translate,
    )
    return environment
