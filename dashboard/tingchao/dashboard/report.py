"""The report: one HTML file that needs no script and no network, and quotes no post."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Final

from markupsafe import Markup

from tingchao.core.measurement import Language
from tingchao.core.tasks import BULLYING, tasks_in_force
from tingchao.dashboard.backend import Backend
from tingchao.dashboard.legends import legends_of, ordered_labels
from tingchao.dashboard.queries.claims import circulation
from tingchao.dashboard.queries.incidents import incidents_in
from tingchao.dashboard.queries.labels import LabelCourse, label_course, post_tasks
from tingchao.dashboard.queries.phrases import top_phrases
from tingchao.dashboard.queries.posts import model_versions
from tingchao.dashboard.queries.review import accuracy
from tingchao.dashboard.queries.scope import Scope, without_guesses
from tingchao.dashboard.queries.stance import stance_course
from tingchao.dashboard.queries.summary import summary
from tingchao.dashboard.queries.timeline import timeline
from tingchao.dashboard.queries.topics import largest
from tingchao.dashboard.rendering import render

REPORT_POLICY: Final = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def _label_courses(backend: Backend, scope: Scope) -> list[LabelCourse]:
    """Bullying has a section of its own."""
    courses = (label_course(backend, scope, name) for name in post_tasks(backend) if name != BULLYING.name)
    return [course for course in courses if course.total]


# In order. Each is drawn by templates/report/<name>.html, which finds what its query gave in `found`.
SECTIONS: Final[dict[str, Callable[[Backend, Scope], Any]]] = {
    "summary": summary,
    "timeline": timeline,
    "labels": _label_courses,
    "stance": stance_course,
    "incidents": lambda backend, scope: [i for i in incidents_in(backend, scope.where) if i.would_page],
    "claims": lambda backend, scope: circulation(backend, scope, 4),
    "topics": lambda backend, scope: largest(backend, scope.where, "topic", 8),
    "phrases": lambda backend, scope: [p for p in top_phrases(backend, scope.where, 16) if not p.abusive],
    "accuracy": lambda backend, scope: accuracy(backend, scope.where),
    "coverage": lambda backend, scope: model_versions(backend, scope.where),
}

_STYLES: Final = ("theme.css", "parts.css", "charts.css", "report.css")


def write_report(backend: Backend, scope: Scope, language: Language, moment: datetime | None = None) -> str:
    """With a `moment`, stance is also compared before and after it."""
    scope = replace(scope, where=without_guesses(scope.where))
    sections = {name: query(backend, scope) for name, query in SECTIONS.items()}
    sections["stance"] = stance_course(backend, scope, moment)
    tasks = tasks_in_force(backend.store.state)
    styles = "".join((Path(__file__).parent / "static" / name).read_text("utf-8") for name in _STYLES)
    return render(
        language,
        "report/report.html",
        page=None,
        scope=scope,
        legends=legends_of(tasks, language),
        wanted_labels=ordered_labels(scope.where, tasks),
        sections=sections,
        styles=Markup(styles),
        policy=REPORT_POLICY,
        demo=backend.demo,
        written_at=backend.clock(),
        version=version("tingchao"),
    )
