"""`train` and `evaluate`: fit and score models on the user's labelled files or reviews."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import typer

from tingchao.app.examples import gather_examples
from tingchao.app.installation import Installation
from tingchao.cli.terminal import AsJson, print_json, print_table, progress_bar, remark
from tingchao.core.errors import TingchaoError
from tingchao.models import load_analyzer
from tingchao.models.backends import require_extra
from tingchao.models.bundle import load_bundle, save_bundle
from tingchao.models.training import evaluation
from tingchao.models.training.evaluation import TaskScore

commands = typer.Typer()

Files = Annotated[
    list[Path] | None,
    typer.Argument(
        help="CSV, Excel or JSON Lines with text and label, and target for stance.", show_default=False
    ),
]
Reviews = Annotated[bool, typer.Option("--reviews", help="Use the reviews made in the dashboard.")]
OnlyTask = Annotated[
    Literal["bullying", "danger", "emotion", "ethics", "category", "stance"] | None,
    typer.Option("--task", help="Only this task. By default the labels show it."),
]


@commands.command()
def train(
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder for the model bundle.")],
    files: Files = None,
    reviews: Reviews = False,
    task: OnlyTask = None,
    quick: Annotated[bool, typer.Option("--quick", help="Refit only the current model's heads.")] = False,
    encoder: Annotated[
        str | None, typer.Option(help="Start from this Hugging Face name or folder, not the current model.")
    ] = None,
    layers: Annotated[int | None, typer.Option(min=1, help="Keep only the encoder's first layers.")] = None,
    paper_heads: Annotated[
        bool, typer.Option("--paper-heads", help="Use CASC, ERNIE-CNN, IERNIE and PBMSV on the encoder.")
    ] = False,
    epochs: Annotated[int, typer.Option(min=1, help="At most; training stops when it stalls.")] = 4,
    as_json: AsJson = False,
) -> None:
    """Train a model on your labels, and compare it with the current one on rows held out."""
    require_extra("torch", "transformers", "onnx", "scipy", "pypinyin")
    if output.exists() and any(output.iterdir()):
        raise TingchaoError(
            f"{output} is not empty. Name a new folder, so that no model in use is overwritten."
        )
    with Installation() as installation:
        examples = gather_examples(installation, files or [], reviews, task)
        from tingchao.models.training.adapting import Plan, adapt, split  # needs the torch extra

        plan, rows = Plan(quick, encoder, layers, paper_heads, epochs), split(examples)
        output.mkdir(parents=True, exist_ok=True)  # now, so that a bad path does not cost the training
        with progress_bar() as progress:
            bar = progress.add_task("Loading", total=1)
            models = adapt(
                load_bundle(installation.settings.model.bundle),
                rows,
                plan,
                lambda tasks, share: progress.update(bar, description=f"Training {tasks}", completed=share),
            )
        version = save_bundle(models, output, "trained").version
        scores = {
            "current": evaluation.evaluate(installation.model, rows.test),
            "new": evaluation.evaluate(load_analyzer(output), rows.test),
        }
    if as_json:
        print_json({"bundle": str(output), "model": version, **scores})
        return
    _print_scores(scores)
    remark(f"\nScored on rows held out. To use {version}, set model.bundle to {output.resolve()}")


@commands.command()
def evaluate(
    files: Files = None,
    reviews: Reviews = False,
    task: OnlyTask = None,
    bundle: Annotated[Path | None, typer.Option(help="Score this bundle, not the current model.")] = None,
    as_json: AsJson = False,
) -> None:
    """Score a model against your labels."""
    with Installation() as installation:
        examples = gather_examples(installation, files or [], reviews, task)
        installation.settings.model.bundle = bundle or installation.settings.model.bundle
        version, scores = installation.model.version, evaluation.evaluate(installation.model, examples)
    if as_json:
        print_json({"model": version, "tasks": scores})
    else:
        _print_scores({version: scores})


def _print_scores(models: Mapping[str, Mapping[str, TaskScore]]) -> None:
    """A row for each measure, and a column for each model."""
    columns: dict[tuple[str, str, int], list[str]] = {}
    for tasks in models.values():
        for task, score in tasks.items():
            cells = [
                ("accuracy", score.rows, f"{score.accuracy:.3f}"),
                ("macro-F1", score.rows, f"{score.macro_f1:.3f}"),
            ]
            cells += [
                (
                    f"F1 of {label}",
                    one.rows,
                    f"{one.f1:.3f} (precision {one.precision:.2f}, recall {one.recall:.2f})",
                )
                for label, one in score.labels.items()
                if one.rows
            ]
            for measure, rows, cell in cells:
                columns.setdefault((task, measure, rows), []).append(cell)
    print_table(("task", "measure", "rows", *models), ((*key, *cells) for key, cells in columns.items()))
