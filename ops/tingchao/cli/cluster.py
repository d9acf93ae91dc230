"""`setup` and `doctor`: preparing and checking a deployment."""

import typer

from tingchao.app.doctor import examine
from tingchao.app.installation import Installation
from tingchao.cli.terminal import AsJson, print_json, print_table
from tingchao.core.tasks import tasks_in_force
from tingchao.dashboard.kibana.install import install_dashboard
from tingchao.store.elastic import ElasticStore

commands = typer.Typer()


@commands.command()
def setup() -> None:
    """Create the Kafka topics, the indices and the Kibana dashboard. Safe to repeat."""
    with Installation() as installation:
        settings = installation.settings
        if installation.uses_kafka:
            topics = installation.kafka_log.topics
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
            tasks = tasks_in_force(store.state).values()
            print(f"Kibana: {install_dashboard(settings.kibana, settings.elasticsearch.prefix, tasks)}")


@commands.command()
def doctor(as_json: AsJson = False) -> None:
    """Check the settings, the disk, the model, the store and the log. Exits 1 if one is broken."""
    diagnoses = examine()
    healthy = all(diagnosis.status != "fail" for diagnosis in diagnoses)
    if as_json:
        print_json({"ok": healthy, "checks": [diagnosis._asdict() for diagnosis in diagnoses]})
    else:
        print_table(("", "", ""), diagnoses)
    if not healthy:
        raise typer.Exit(1)
