"""Stale documentation fails the build."""

import re
import tomllib
from pathlib import Path

import pytest
from pydantic import BaseModel
from typer.main import get_command

from tingchao.app.settings import Settings
from tingchao.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text("utf-8")
    for pattern in ("*.md", "docs/*.md", "models/tingchao/models/shipped/*.md")
    for path in sorted(ROOT.glob(pattern))
}
MANUAL = "\n".join(PAGES.values())
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def anchors(text):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall("\n#+ (.*)", text)
    }


def setting_names(model):
    for name, field in model.model_fields.items():
        yield name
        if isinstance(field.default, BaseModel):
            yield from setting_names(type(field.default))


@every_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        linked = (page.parent / target).resolve() if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(PAGES[linked]), f"{target}#{anchor}"


@every_page
def test_shown_commands_and_their_options_exist(page):
    for line in re.findall(r"(?:^|\| |\$\()tingchao ([^#|\n]*)", "".join(blocks(PAGES[page], "sh")), re.M):
        command, words = get_command(app), line.replace("[", "").split()
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for parameter in command.params for name in parameter.opts}
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= known, line


@every_page
def test_named_benchmarks_exist(page):
    assert all((ROOT / path).exists() for path in re.findall(r"ops/benchmarks/\w+\.py", PAGES[page]))


def test_every_command_is_listed():
    listed = set(re.findall(r"`([a-z-]+)`", PAGES[ROOT / "docs/commands.md"]))
    assert set(get_command(app).commands) <= listed


def test_every_setting_is_described():
    assert [name for name in setting_names(Settings) if not re.search(rf"[`.\[]{name}[`\]]", MANUAL)] == []


@pytest.mark.parametrize(
    "example",
    [
        (ROOT / "ops/tingchao.example.toml").read_text("utf-8"),
        *(
            block
            for block in blocks(MANUAL, "toml")
            if re.match(r"\[\[?(alerts|topics|sources|claims)", block)
        ),
    ],
    ids=lambda example: re.search(r"\[\[?([\w.]+)", example)[1],
)
def test_example_settings_are_valid(example):
    fields = tomllib.loads(example)
    assert Settings(**fields).model_fields_set == fields.keys()


def test_the_python_example_runs(capsys):
    (example,) = blocks(PAGES[ROOT / "docs/models.md"], "python")
    exec(example, {})
    assert capsys.readouterr().out.split() == re.findall(r"# (\w+)$", example, re.M)
