"""Commands are listed in one table, and imported only when they are run."""

import subprocess
import sys

import pytest
from typer.main import get_command

from tests.factories import free_port
from tingchao.cli.main import COMMANDS, app


@pytest.mark.parametrize("name", COMMANDS)
def test_each_listed_command_is_declared_by_its_module(name):
    assert get_command(app).commands[name].help


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"pydantic", "rich", "numpy"}),
        (["status"], {"fastapi", "faust", "kafka", "elasticsearch", "onnxruntime"}),
        (["alerts", "list"], {"fastapi", "faust", "kafka", "elasticsearch", "onnxruntime"}),
    ],
)
def test_a_quick_command_imports_no_slow_library(home, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "tingchao.cli", *arguments]
    timings = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in timings.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted


def test_a_mistyped_command_gets_a_suggestion(tingchao):
    assert "Did you mean 'status'" in tingchao("statsu", check=False).stderr


def test_an_absent_broker_is_one_line_and_not_the_clients_log(tingchao):
    absent = {
        "TINGCHAO_KAFKA__BOOTSTRAP_SERVERS": f"127.0.0.1:{free_port()}",
        "TINGCHAO_KAFKA__TIMEOUT_SECONDS": "3",
    }
    [line] = tingchao("status", env=absent, check=False).stderr.splitlines()
    assert "does not answer" in line
