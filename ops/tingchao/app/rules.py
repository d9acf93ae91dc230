"""The alert rules in use: those of the settings, the store, or a file."""

import tomllib
from pathlib import Path

from tingchao.alerts.settings import AlertSettings
from tingchao.app.installation import Installation
from tingchao.app.seeding import seed
from tingchao.core.errors import TingchaoError
from tingchao.core.rules import Rule, current_rules, saved_rules
from tingchao.core.tasks import tasks_in_force


def seed_rules(installation: Installation) -> None:
    rules, state = installation.settings.alerts.rules, installation.store.state
    if installation.seeds_store or rules:
        seed(state, "rules", saved_rules(state), {rule.name: rule for rule in rules})


def rules_in_use(installation: Installation, file: Path | None = None) -> list[Rule]:
    """Those of a file, as `[[rules]]` or `[[alerts.rules]]`, or else the installation's."""
    if file is None:
        seed_rules(installation)
        return list(current_rules(installation.store.state).values())
    try:
        tables = tomllib.loads(file.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise TingchaoError(f"{file} is not valid TOML in UTF-8: {error}") from error
    if not (rules := AlertSettings.model_validate(tables.get("alerts", tables)).rules):
        raise TingchaoError(f"{file} holds no rule. Start each with [[alerts.rules]].")
    for rule in rules:
        rule.check_labels(tasks_in_force(installation.store.state))
    return rules
