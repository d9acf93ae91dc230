"""`alerts test` and `alerts outbox`: whether messages get through."""

from typing import Annotated

import typer

from tingchao.alerts.messages import Writer
from tingchao.alerts.notifier import Undelivered
from tingchao.alerts.notifiers import open_channel
from tingchao.alerts.outbox import Outbox
from tingchao.app.alerting import local_dashboard_url
from tingchao.app.installation import Installation
from tingchao.cli.terminal import AsJson, print_json, print_table
from tingchao.core.errors import TingchaoError


def send_test(
    names: Annotated[list[str] | None, typer.Argument(metavar="[CHANNEL]...", help="All, if none.")] = None,
    as_json: AsJson = False,
) -> None:
    """Send a test message, and show what each channel really answered."""
    with Installation() as installation:
        settings, url = installation.settings.alerts, local_dashboard_url(installation)
    if not settings.channels:
        raise TingchaoError("No channel is set. Add one to tingchao.toml as [alerts.channels.NAME].")
    if unknown := set(names or ()) - set(settings.channels):
        raise TingchaoError(
            f"No channel is named {min(unknown)!r}. There are: {', '.join(settings.channels)}."
        )
    results = []
    for name in names or settings.channels:
        notifier = open_channel(settings.channels[name]).notifier
        try:
            results.append((name, True, notifier.send(Writer.of(settings, name, url).test())))
        except Undelivered as failure:
            results.append((name, False, str(failure)))
    if as_json:
        print_json(
            {"channels": [{"name": name, "sent": sent, "answer": said} for name, sent, said in results]}
        )
    else:
        rows = ((name, "sent" if sent else "failed", said) for name, sent, said in results)
        print_table(("channel", "outcome", "answer"), rows)
    if failed := [name for name, sent, _ in results if not sent]:
        raise TingchaoError(f"The message did not reach {', '.join(failed)}. Check its url and secret.")


def list_letters(as_json: AsJson = False) -> None:
    """List the messages that wait, and those of the last week, with each channel's answer."""
    with Installation() as installation:
        letters = Outbox(installation.store.state).letters()
    if as_json:
        print_json({"letters": [letter.model_dump(mode="json") for letter in letters]})
    else:
        print_table(
            ("queued", "channel", "outcome", "attempts", "message", "answer"),
            (
                (
                    f"{one.queued_at:%m-%d %H:%M}",
                    one.channel,
                    one.outcome,
                    one.attempts,
                    one.message.title,
                    one.answer,
                )
                for one in letters
            ),
        )
