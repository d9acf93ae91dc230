"""`alerts`: running the rules, and what an analyst does about their incidents."""

from functools import partial
from typing import Annotated, Literal

import typer

from tingchao.app.alerting import alert_until
from tingchao.app.installation import Installation
from tingchao.app.rules import seed_rules
from tingchao.app.supervisor import supervise
from tingchao.cli import alerts_channels, alerts_rules
from tingchao.cli.alerts_rules import InRun
from tingchao.cli.terminal import AsJson, print_json, print_table, remark, short_time
from tingchao.core.clock import now
from tingchao.core.errors import TingchaoError
from tingchao.core.incident import acknowledge, find_incident, judge, list_incidents
from tingchao.core.rules import Silence, active_silences, add_silence, silences
from tingchao.core.runs import require_run

alerts = typer.Typer(no_args_is_help=True, help="Run the alert rules, and handle their incidents.")
commands = typer.Typer()
commands.add_typer(alerts, name="alerts")
commands.command()(alerts_rules.backtest)

IncidentId = Annotated[str, typer.Argument(metavar="ID", help="An incident, as `alerts list` shows it.")]


@alerts.command("run")
def run_alerts() -> None:
    """Evaluate the rules and send their alerts until stopped. Of several such processes, one works."""
    with Installation() as installation:
        if not installation.settings.alerts.channels:
            remark("No channel is set under [alerts.channels]: incidents are recorded, and no one is told.")
        supervise(installation, partial(alert_until, installation))


@alerts.command("list")
def list_alerts(
    run: InRun = "live",
    active: Annotated[bool, typer.Option("--active", help="Leave out those that are resolved.")] = False,
    as_json: AsJson = False,
) -> None:
    """List incidents, newest first."""
    with Installation() as installation:
        require_run(installation.store.state, run)
        found = [
            one for one in list_incidents(installation.store.state, run) if not (active and one.resolved_at)
        ]
    if as_json:
        print_json({"incidents": [one.model_dump(mode="json") | {"group": one.group.name} for one in found]})
    elif not found:
        print("No incidents.")
    else:
        print_table(
            ("id", "status", "rule", "group", "opened", "resolved", "marked", "peak"),
            (
                (
                    one.id,
                    one.status + " (shadow)" * one.shadow + " (source blind)" * one.blind,
                    one.rule,
                    one.group.name,
                    short_time(one.opened_at),
                    short_time(one.resolved_at),
                    one.judgement,
                    one.peak.describe(),
                )
                for one in found
            ),
        )


@alerts.command()
def show(incident_id: IncidentId, run: InRun = "live") -> None:
    """Show an incident's course: what fired when and why, and who was told."""
    with Installation() as installation:
        incident = find_incident(installation.store.state, incident_id, run)
    events = [
        (incident.started_at, "started", ""),
        *((s.until, "fired", f"{s.rule} on {s.group.name}: {s.describe()}") for s in incident.signals),
        (incident.opened_at, "opened", ""),
        *((worse.until, "worse", worse.describe()) for worse in incident.worsenings),
        (incident.peak.until, "peak", incident.peak.describe()),
        (incident.acknowledged_at, "acknowledged", ""),
        (incident.resolved_at, "resolved", ""),
        *((n.at, "told", f"{n.news}, to {', '.join(n.channels) or 'no channel'}") for n in incident.notices),
    ]
    timed = sorted(((at, what, detail) for at, what, detail in events if at), key=lambda event: event[0])
    print_table(("time", "event", "detail"), ((short_time(at), what, detail) for at, what, detail in timed))


@alerts.command()
def ack(incident_id: IncidentId) -> None:
    """Stop an incident's reminders. You still hear when it gets worse, and when it is resolved."""
    with Installation() as installation:
        incident = acknowledge(installation.store.state, incident_id)
    print(f"Incident {incident.id} is {incident.status}.")


@alerts.command()
def mark(
    incident_id: IncidentId,
    judgement: Annotated[
        Literal["real", "false", "unsure"], typer.Argument(help="`unsure` takes a mark back.")
    ],
    run: InRun = "live",
) -> None:
    """Mark an incident real or false. Backtests are scored against these marks."""
    with Installation() as installation:
        judge(installation.store.state, incident_id, None if judgement == "unsure" else judgement, run)
    print(f"Incident {incident_id} is marked {judgement}.")


@alerts.command()
def silence(
    until: Annotated[str, typer.Option(metavar="TIME", help="Such as '2026-03-20 18:00', in Beijing time.")],
    reason: Annotated[str, typer.Option(help="For whoever wonders why it is quiet.")],
    group: Annotated[
        str | None,
        typer.Option(
            "--group", "--topic", help="A topic with its conversations, a conversation or a source."
        ),
    ] = None,
    rule: Annotated[str | None, typer.Option(help="Only this rule.")] = None,
) -> None:
    """Page no one about a group, a rule or everything until a set time. Incidents are still recorded."""
    wanted = Silence.model_validate({"until": until, "reason": reason, "group": group, "rule": rule})
    with Installation() as installation:
        seed_rules(installation)
        add_silence(installation.store.state, wanted)
    print(
        f"Silenced until {short_time(wanted.until)}. To end it sooner: tingchao alerts unsilence {wanted.id}"
    )


@alerts.command("silences")
def list_silences(as_json: AsJson = False) -> None:
    """List the silences that are in force."""
    with Installation() as installation:
        found = active_silences(installation.store.state, now())
    if as_json:
        print_json({"silences": [one.model_dump(mode="json") for one in found]})
    else:
        rows = ((s.id, s.group or "all", s.rule or "all", short_time(s.until), s.reason) for s in found)
        print_table(("id", "group", "rule", "until", "reason"), rows)


@alerts.command()
def unsilence(silence_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """End a silence now. An incident that is still going on then pages."""
    with Installation() as installation:
        if not silences(installation.store.state).remove(silence_id):
            raise TingchaoError(f"There is no silence {silence_id!r}. `tingchao alerts silences` lists them.")
    print("The silence has ended.")


alerts.command("rules")(alerts_rules.list_rules)
alerts.command()(alerts_rules.why)
alerts.command("test")(alerts_channels.send_test)
alerts.command("outbox")(alerts_channels.list_letters)
