"""`teach`: labels of the user's own, and stance toward a target."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from tingchao.app.installation import Installation
from tingchao.app.rescoring import catch_up
from tingchao.app.teaching.files import teach_label_from, teach_stance_from
from tingchao.cli.terminal import AsJson, plain, print_json, print_table, progress_bar, remark
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter
from tingchao.core.tasks import BUILT_IN, STANCE, tasks_in_force
from tingchao.core.teaching import LABEL_EXAMPLES_NEEDED, STANCE_EXAMPLES_NEEDED, Lesson, Subject

commands = typer.Typer()

_YES_OR_NO = ("是", "否")
_POSTS_A_STEP = 24  # of the progress bar


@commands.command()
def teach(
    name: Annotated[
        str | None, typer.Argument(help="A task of your own, or stance. Without it, lists what is taught.")
    ] = None,
    file: Annotated[
        Path | None,
        typer.Argument(help="CSV, Excel or JSON Lines with text and label, and target for stance."),
    ] = None,
    target: Annotated[str | None, typer.Option(help="For stance: this target.")] = None,
    flag: Annotated[
        list[str] | None, typer.Option(help="A label that is a sign of trouble. May be repeated.")
    ] = None,
    forget: Annotated[bool, typer.Option("--forget", help="Remove it, with its examples.")] = False,
    ask_model: Annotated[
        bool, typer.Option("--ask-model", help="Have the language model label a sample of stored posts.")
    ] = False,
    definition: Annotated[
        str | None, typer.Option(help="With --ask-model: a sentence that says what the labels mean.")
    ] = None,
    labels: Annotated[
        str | None,
        typer.Option(help="With --ask-model: a new task's labels, comma-separated. 是,否 by default."),
    ] = None,
    topic: Annotated[str | None, typer.Option(help="With --ask-model: only posts on this topic.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="With --ask-model: send without asking.")] = False,
    as_json: AsJson = False,
) -> None:
    """Teach a label of your own, or stance toward a target. Returns once the stored posts carry it."""
    if sum((file is not None, forget, ask_model)) > (name is not None):
        raise TingchaoError("Give a name, and then one of a file, --forget and --ask-model.")
    if not ask_model and (definition or labels or topic):
        raise TingchaoError("--definition, --labels and --topic go with --ask-model.")
    if (target and name != STANCE.name) or (flag and name == STANCE.name):
        raise TingchaoError("--target is for stance, and --flag is for a task of your own.")
    if flag and not (file or ask_model):
        raise TingchaoError("--flag goes with a file or --ask-model. Name the file again to change a flag.")
    with Installation() as installation:
        teacher = installation.teacher
        if name is None or not (file or forget or ask_model):
            _print(_lessons_of(installation, name, target), as_json)
            return
        if forget:
            _forget(installation, name, target, as_json)
            return
        if file and name == STANCE.name:
            taught = teach_stance_from(teacher, file, target)
        elif file:
            taught = [teach_label_from(teacher, name, file, flag or ())]
        else:
            subject = Subject(name, target)
            _prepare(installation, subject, definition, labels, flag or ())
            taught = [_ask_model(installation, subject, Filter(topic=topic), yes)]
        _apply(installation)
    _print(taught, as_json)
    _advise(taught)


def _lessons_of(installation: Installation, name: str | None, target: str | None) -> list[Lesson]:
    found = [
        lesson
        for lesson in installation.teacher.lessons()
        if name in (None, lesson.subject.task) and target in (None, lesson.subject.target)
    ]
    if name and not found:
        raise TingchaoError(
            f"Nothing was taught about {target or name!r}. To teach, give both: `tingchao teach NAME FILE`."
        )
    return found


def _forget(installation: Installation, name: str, target: str | None, as_json: bool) -> None:
    subjects = [Subject(name, target)]
    if name == STANCE.name:
        subjects = [lesson.subject for lesson in _lessons_of(installation, name, target)]
    for subject in subjects:
        installation.teacher.forget(subject)
    _apply(installation)
    if as_json:
        print_json({"forgotten": [subject._asdict() for subject in subjects]})
    else:
        print(plain(f"Forgot {', '.join(map(str, subjects))}"))


def _prepare(
    installation: Installation,
    subject: Subject,
    definition: str | None,
    labels: str | None,
    flag: Sequence[str],
) -> None:
    """Create the task or give it its definition."""
    if not installation.settings.language_model.url:
        raise TingchaoError("No language model is named. Set language_model.url and language_model.model.")
    names = [label.strip() for label in labels.replace("，", ",").split(",")] if labels else []
    if task := tasks_in_force(installation.store.state).get(subject.task):
        if not (set(names) <= set(task.label_names) and set(flag) <= set(task.flagged)):
            raise TingchaoError(f"{subject.task} has other labels already. Leave out --labels and --flag.")
        if definition:
            installation.teacher.define(subject, definition)
    elif definition:
        installation.teacher.create(subject.task, names or _YES_OR_NO, flag, definition)
    else:
        raise TingchaoError("A new task needs --definition: a sentence that says what its labels mean.")


def _ask_model(installation: Installation, subject: Subject, where: Filter, yes: bool) -> Lesson:
    teacher = installation.teacher
    installation.store.refresh()
    offer = teacher.offer(subject, where)
    if not (offer and offer.posts):
        raise TingchaoError(
            f"There is no post to send for {subject}. Import some, watch a topic with that target, "
            "or raise language_model.max_posts."
        )
    remark(f"The text of {offer.posts:,} posts will be sent to {offer.model} at {offer.host}.")
    if not (yes or (sys.stdin.isatty() and typer.confirm("Send them?", err=True))):
        raise TingchaoError("Nothing was sent. Give --yes to send them.")
    labelled = 0
    with progress_bar() as progress:
        for start in progress.track(range(0, offer.posts, _POSTS_A_STEP), description="Labelling"):
            posts = min(_POSTS_A_STEP, offer.posts - start)
            labelled += teacher.ask_language_model(subject, where, posts).labelled
    remark(f"{labelled:,} of the {offer.posts:,} posts were model-labelled.")
    return teacher.lesson(subject)


def _apply(installation: Installation) -> None:
    with progress_bar() as progress:
        bar = progress.add_task("Labelling stored posts")
        catch_up(installation, lambda done, total: progress.update(bar, completed=done, total=total))


def _print(lessons: Sequence[Lesson], as_json: bool) -> None:
    if as_json:
        print_json({"lessons": [_fields(lesson) for lesson in lessons]})
    elif lessons:
        headings = ("name", "examples", "by label", "model-labelled", "random draws", "accuracy", "in use")
        print_table(headings, map(_row, lessons))
    else:
        print("Nothing is taught yet. Try `tingchao teach NAME FILE`.")


def _fields(lesson: Lesson) -> dict[str, object]:
    shown = lesson.model_dump(
        mode="json", include={"by_person", "by_model", "drawn_at_random", "mix_from_posts", "in_use"}
    )
    checked = lesson.latest.model_dump(exclude={"examples"}) if lesson.latest else None
    return {**lesson.subject._asdict(), "examples": lesson.examples, **shown, "cross_validated": checked}


def _row(lesson: Lesson) -> tuple[object, ...]:
    counts = Counter(lesson.by_person) + Counter(lesson.by_model)
    reached = lesson.latest
    return (
        lesson.subject,
        lesson.examples,
        ", ".join(f"{label} {count}" for label, count in counts.most_common()),
        sum(lesson.by_model.values()),
        lesson.drawn_at_random,
        reached and f"{reached.accuracy:.0%} (untaught {reached.baseline:.0%})",
        "yes" if lesson.in_use else "no",
    )


def _advise(taught: Sequence[Lesson]) -> None:
    for lesson in taught:
        if lesson.subject.target and not lesson.in_use:
            remark(f"{lesson.subject} needs {STANCE_EXAMPLES_NEEDED - lesson.examples} more examples.")
        elif not lesson.in_use and lesson.subject.task not in BUILT_IN:
            remark(f"{lesson.subject} needs {LABEL_EXAMPLES_NEEDED} examples of each of two labels.")
        else:
            _warn_of_weakness(lesson)
    if not any(lesson.in_use for lesson in taught):
        raise TingchaoError("The examples are kept, but no post gets a label from them yet. Teach some more.")
    undrawn = [lesson for lesson in taught if lesson.in_use and not lesson.drawn_at_random]
    if any(not lesson.mix_from_posts for lesson in undrawn):
        remark("Too few stored posts are like the examples to tell how common each label is.")
        remark("A rare label may be given too often. Run this again once your posts are stored.")
    elif undrawn:
        remark("How common each label is was estimated from the stored posts.")
        remark("To make it surer, answer some random draws on the dashboard.")


def _warn_of_weakness(lesson: Lesson) -> None:
    counts = Counter(lesson.by_person) + Counter(lesson.by_model)
    if few := [repr(label) for label, count in counts.items() if count < LABEL_EXAMPLES_NEEDED]:
        remark(f"{lesson.subject} has too few examples of {', '.join(few)}. Add some, or mend the spelling.")
    if (reached := lesson.latest) and reached.accuracy <= reached.baseline:
        remark(
            f"{lesson.subject} is no more accurate than it was untaught. Check the labels, or add examples."
        )
