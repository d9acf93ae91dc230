"""Preparing, checking and working a deployment: `setup`, `doctor`, `worker` and `dead-letters`."""

import threading
from typing import TYPE_CHECKING, Annotated

import typer

from tingchao.cli.terminal import AsJson, print_json, print_table, remark

if TYPE_CHECKING:
    from tingchao.cli.wiring import Installation
    from tingchao.stream.kafka.producer import KafkaLog

commands = typer.Typer()
dead_letters = typer.Typer(no_args_is_help=True, help="List, retry or clear what Kafka workers set aside.")
commands.add_typer(dead_letters, name="dead-letters")

# Short, for a live batch may have to wait until one has been scored.
_REPLAY_TOKENS = 4096


@commands.command()
def setup() -> None:
    """Create the Kafka topics, the indices and the Kibana dashboard. Safe to repeat."""
    from tingchao.cli.wiring import Installation
    from tingchao.dashboard.kibana.install import install_dashboard
    from tingchao.store.elastic import ElasticStore

    with Installation() as installation:
        settings = installation.settings
        if installation.uses_kafka:
            topics = kafka_log(installation).topics
            topics.create_missing()
            topics.grow()
            for channel, count in topics.partitions().items():
                print(f"Topic {topics.name(channel)}: {count} partition(s)")
        if isinstance(store := installation.store, ElasticStore):
            store.setup()
            print(f"Store: {store.describe()}")
        else:
            print(f"Store: SQLite in {installation.home}")
        if settings.kibana.url:
            print(f"Kibana: {install_dashboard(settings.kibana, settings.elasticsearch.prefix)}")


@commands.command()
def doctor(as_json: AsJson = False) -> None:
    """Check the settings, the disk, the model, the store and the log. Exits 1 if one is broken."""
    from tingchao.cli.cluster_doctor import examine

    findings = examine()
    healthy = all(finding.status != "fail" for finding in findings)
    if as_json:
        print_json({"ok": healthy, "checks": [finding._asdict() for finding in findings]})
    else:
        print_table(("", "", ""), findings)
    if not healthy:
        raise typer.Exit(1)


@commands.command()
def worker() -> None:
    """Analyse and store the posts that wait in the log. On Kafka, start more to go faster."""
    from tingchao.cli.roles import run_roles
    from tingchao.cli.run import analysis_roles
    from tingchao.cli.wiring import Installation

    with Installation() as installation:
        run_roles(installation, *analysis_roles(installation))


@dead_letters.command("list")
def list_letters(
    limit: Annotated[int, typer.Option(min=1, help="Show at most this many of the newest.")] = 100,
    as_json: AsJson = False,
) -> None:
    """Show which records were set aside, and why."""
    from tingchao.cli.wiring import Installation
    from tingchao.stream.kafka.dead_letters import DeadLetters

    with Installation() as installation:
        letters = DeadLetters(kafka_log(installation)).all()
    shown = letters[-limit:]
    if as_json:
        print_json({"total": len(letters), "letters": [letter.model_dump(mode="json") for letter in shown]})
        return
    if shown:
        print_table(
            ("Time", "Lane/partition/offset", "Run", "Post", "Counted", "Reason"),
            (
                (
                    f"{it.at:%Y-%m-%d %H:%M:%S}",
                    it.place,
                    it.run,
                    it.post,
                    "yes" if it.stored else "no",
                    it.reason,
                )
                for it in shown
            ),
        )
    remark(f"{len(shown):,} of {len(letters):,} shown." if shown else "There are no dead letters.")


@dead_letters.command("retry")
def retry_letters(as_json: AsJson = False) -> None:
    """Put the posts back on their lanes, once the cause is mended."""
    from tingchao.cli.wiring import Installation
    from tingchao.stream.kafka.dead_letters import DeadLetters

    with Installation() as installation:
        retried = DeadLetters(kafka_log(installation)).retry(installation.store)
    if as_json:
        print_json(retried._asdict())
    else:
        print(
            f"Resent {retried.resent:,}. Still unreadable: {retried.unreadable:,}. "
            f"Deleted or expired since: {retried.gone:,}."
        )


@dead_letters.command("clear")
def clear_letters(yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False) -> None:
    """Forget all dead letters. Their posts can no longer be retried."""
    from tingchao.cli.wiring import Installation
    from tingchao.stream.kafka.dead_letters import DeadLetters

    with Installation() as installation:
        letters = DeadLetters(kafka_log(installation))
        if not yes:
            typer.confirm("Forget all dead letters?", abort=True, err=True)
        print(f"Cleared {letters.clear():,}.")


def work_until(installation: "Installation", stop: threading.Event) -> None:
    """The role of a Kafka worker."""
    from tingchao.core.log import Lane
    from tingchao.stream.batching import CLAIM_LIMITS
    from tingchao.stream.kafka.worker import Job, work

    limits = installation.settings.batch

    def job(lane: Lane) -> Job:
        if lane == "claims":
            return Job(installation.claim_step, CLAIM_LIMITS, in_flight=1)
        if lane == "replay" and "live" in lanes:
            short = limits.model_copy(update={"tokens": min(limits.tokens, _REPLAY_TOKENS)})
            return Job(installation.step.process, short, in_flight=2)
        return Job(installation.step.process, limits, in_flight=2)

    lanes = installation.settings.kafka.lanes
    work({lane: job(lane) for lane in sorted(lanes)}, installation.store, kafka_log(installation), stop)


def kafka_log(installation: "Installation") -> "KafkaLog":
    from tingchao.core.errors import TingchaoError
    from tingchao.stream.kafka.producer import KafkaLog

    if not isinstance(log := installation.log, KafkaLog):
        raise TingchaoError("This needs Kafka. Set TINGCHAO_KAFKA__BOOTSTRAP_SERVERS.")
    return log
