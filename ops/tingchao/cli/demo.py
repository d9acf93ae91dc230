"""`demo`: invented posts through the real models, in a home that is thrown away."""

import typer

from tingchao.cli.run import Port
from tingchao.cli.terminal import announce_dashboard, remark
from tingchao.demo.playing import play_demo

commands = typer.Typer()


@commands.command()
def demo(port: Port = None) -> None:
    """Watch a live stream of invented posts. Needs no set-up, and keeps nothing."""
    remark("Every post in this demo is invented. A pile-on starts within a minute. Ctrl-C stops it.")
    play_demo(announce_dashboard, port)
