"""`users`: who may use the dashboard and the API."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

import typer

from tingchao.app.installation import Installation
from tingchao.cli.terminal import AsJson, print_json, print_table, remark
from tingchao.dashboard.accounts import Accounts

users = typer.Typer(no_args_is_help=True, help="Who may use the dashboard and the API.")
commands = typer.Typer()
commands.add_typer(users, name="users")

Name = Annotated[str, typer.Argument(help="The name of a person or a program.")]


@users.command()
def add(
    name: Name,
    role: Annotated[
        Literal["viewer", "analyst"] | None,
        typer.Option(help="A viewer only reads. By default, a new user is an analyst."),
    ] = None,
    password_stdin: Annotated[
        bool, typer.Option("--password-stdin", help="Read the password from standard input, even a terminal.")
    ] = False,
) -> None:
    """Add a user, or give one a new password. From the first user on, everyone must sign in."""
    if password_stdin or not sys.stdin.isatty():
        password = sys.stdin.readline().rstrip("\r\n")
    else:
        password = typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    with _accounts() as accounts:
        account = accounts.set_password(name, password, role)
    remark(f"The {account.role} {name} can sign in.")


@users.command()
def token(
    name: Name,
    role: Annotated[
        Literal["viewer", "analyst", "crawler"] | None,
        typer.Option(help="A crawler only sends posts. By default, a new name is a viewer."),
    ] = None,
) -> None:
    """Print a new API token for a name. It replaces that name's last one, and is shown only once."""
    with _accounts() as accounts:
        print(accounts.issue_token(name, role))


@users.command("list")
def list_users(as_json: AsJson = False) -> None:
    """Show users and their roles."""
    with _accounts() as accounts:
        listed = [
            {"name": each.name, "role": each.role, "password": bool(each.password), "token": bool(each.token)}
            for each in accounts.all()
        ]
    if as_json:
        print_json({"users": listed})
    else:
        print_table(
            ("name", "role", "has"),
            ((u["name"], u["role"], ", ".join(k for k in ("password", "token") if u[k])) for u in listed),
        )


@users.command()
def remove(name: Name) -> None:
    """Remove a user. Their sessions and token stop working at once."""
    with _accounts() as accounts:
        accounts.remove(name)
    remark(f"Removed {name}.")


@contextmanager
def _accounts() -> Iterator[Accounts]:
    with Installation() as installation:
        yield Accounts(installation.store.state)
