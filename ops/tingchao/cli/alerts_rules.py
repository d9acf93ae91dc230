"""`alerts rules`, `alerts why` and `backtest`: what the rules are, and what they would do."""

from collections.abc import Sequence
from datetime import datetime
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any

import typer

from tingchao.alerts.backtest import StoreBacktester
from tingchao.app.installation import Installation
from tingchao.app.rules import rules_in_use, seed_rules
from tingchao.cli.filters import with_filters
from tingchao.cli.terminal import AsJson, print_json, print_table, remark
from tingchao.core.clock import in_beijing, now
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter
from tingchao.core.measurement import Group
from tingchao.core.rules import Rule, find_rule, idle_rules
from tingchao.core.runs import require_run

InRun = Annotated[str, typer.Option("--run", metavar="NAME", help="Live data, or a replay.")]
RulesFile = Annotated[
    Path | None,
    typer.Option(
        "--rules", metavar="FILE", help="Use only the rules in this TOML file, and not the current ones."
    ),
]

_MOST_TRIALS = 64


def list_rules(as_json: AsJson = False) -> None:
    """List the rules, with what each sets beyond the defaults of its kind."""

    def particulars(rule: Rule) -> str:
        usual = Rule(name=rule.name, kind=rule.kind).model_dump(mode="json")
        own = rule.model_dump(mode="json") | {
            "where": rule.where.model_dump(mode="json", exclude_defaults=True)
        }
        return ", ".join(
            f"{field} = {value}" for field, value in own.items() if value not in (usual[field], {})
        )

    with Installation() as installation:
        rules, idle = rules_in_use(installation), idle_rules(installation.store.state)
    if as_json:
        print_json({"rules": [rule.model_dump(mode="json") for rule in rules], "idle": idle})
    else:
        print_table(
            ("name", "kind", "settings"), ((rule.name, rule.kind, particulars(rule)) for rule in rules)
        )
        for reason in idle.values():
            remark(reason)


def why(
    rule_name: Annotated[str, typer.Argument(metavar="RULE")],
    group: Annotated[
        str, typer.Argument(help="A topic, a conversation's id, or whatever the rule groups by.")
    ],
    at: Annotated[str | None, typer.Option(metavar="TIME", help="In Beijing time. [default: now]")] = None,
    run: InRun = "live",
    as_json: AsJson = False,
) -> None:
    """Show why a rule fires on a group at a given minute, or why it does not."""
    moment = _minute(at) if at else now()
    with Installation() as installation:
        seed_rules(installation)
        require_run(installation.store.state, run)
        rule, backtester = find_rule(installation.store.state, rule_name), StoreBacktester(installation.store)
        measurements = [backtester.explain(rule, Group(by, group), moment, run) for by in rule.group_by]
    nearest = max(measurements, key=lambda one: one.posts)
    if as_json:
        print_json(nearest.model_dump(mode="json") | {"fires": not nearest.unmet})
        return
    shortfalls = ", ".join(f"{field} = {getattr(rule, field)}" for field in nearest.unmet)
    rows = [
        ("seen", nearest.describe()),
        ("fires", f"no: it falls short of {shortfalls}" if shortfalls else "yes"),
    ]
    if nearest.sigmas is not None:
        rows.insert(
            1,
            (
                "test",
                f"{nearest.sigmas} sigmas above the usual; up to {nearest.tolerated:.3g} is tolerated",
            ),
        )
    print_table(("", ""), rows)


@with_filters
def backtest(
    names: Annotated[
        list[str] | None,
        typer.Option("--rule", metavar="NAME", help="Try these rules. [default: all that page]"),
    ] = None,
    sweeps: Annotated[
        list[str] | None,
        typer.Option("--sweep", metavar="FIELD=A,B,…", help="Try each value, such as sigmas=4,5,6."),
    ] = None,
    file: RulesFile = None,
    run: InRun = "live",
    as_json: AsJson = False,
    *,
    where: Filter,
) -> None:
    """Try rules on stored scores, and score them against the incidents that you marked."""
    variants = _variants(sweeps or ())
    with Installation() as installation:
        require_run(installation.store.state, run)
        rules = rules_in_use(installation, file)
        if unknown := set(names or ()) - {rule.name for rule in rules}:
            raise TingchaoError(f"No rule is named {min(unknown)!r}. `tingchao alerts rules` lists them.")
        idle = {} if file else idle_rules(installation.store.state)
        if names:
            rules = [rule for rule in rules if rule.name in names]
        elif not file:
            rules = [rule for rule in rules if _pages_on_posts(rule) and rule.name not in idle]
        for name in sorted(idle.keys() & (names or idle)):
            remark(idle[name])
        candidates = [[rule.but(**variant) for rule in rules] for variant in variants]
        trials = StoreBacktester(installation.store).backtest(candidates, where.but(run=run))
    if as_json:
        rows = (
            {
                "settings": variant,
                **trial.model_dump(),
                "incidents": [one.summary() for one in trial.incidents],
            }
            for variant, trial in zip(variants, trials, strict=True)
        )
        print_json({"rules": [rule.name for rule in rules], "trials": list(rows)})
        return
    print_table(
        ("settings", "pages", "caught", "false pages a day", "minutes to detect"),
        (
            (
                ", ".join(f"{field} = {value}" for field, value in variant.items()) or "as they are",
                len(trial.incidents),
                f"{trial.caught} of {trial.real}",
                f"{trial.false_pages_a_day:.2f}" + f" ({trial.unmarked} unmarked)" * bool(trial.unmarked),
                trial.minutes_to_detect,
            )
            for variant, trial in zip(variants, trials, strict=True)
        ),
    )
    if not trials[0].real:
        remark("No incident of this period is marked real, so every page counts as false: see `alerts mark`.")


def _pages_on_posts(rule: Rule) -> bool:
    return rule.enabled and not rule.shadow and rule.kind != "source-silent"


def _minute(typed: str) -> datetime:
    try:
        return in_beijing(datetime.fromisoformat(typed))
    except ValueError:
        raise TingchaoError(f"--at takes a time like '2026-03-14 02:05', not {typed!r}.") from None


def _variants(sweeps: Sequence[str]) -> list[dict[str, Any]]:
    """No change first, and then every combination of the swept values."""
    values: dict[str, list[Any]] = {}
    for sweep in sweeps:
        field, _, listed = sweep.partition("=")
        values[field.strip()] = [value.strip() for value in listed.split(",")]
        if not listed:
            raise TingchaoError(f"--sweep takes a field and its values, such as sigmas=4,5,6, not {sweep!r}.")
    if (trials := prod(map(len, values.values()))) > _MOST_TRIALS:
        raise TingchaoError(
            f"That makes {trials} trials, and the most is {_MOST_TRIALS}. Sweep fewer values."
        )
    return [{}, *(dict(zip(values, chosen, strict=True)) for chosen in product(*values.values()) if chosen)]
