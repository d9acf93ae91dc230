import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.alerts.streams import RULES, at, incidents_in, minute_of, past_of, pile_on, talk
from tingchao.alerts.engine import advance, rewind
from tingchao.core.health import SourceHealth, Stretch
from tingchao.core.measurement import Group
from tingchao.core.rules import Rule


def names(incidents):
    return [(incident.rule, incident.group.name) for incident in incidents]


def test_a_pile_on_opens_one_incident_that_says_why_and_resolves():
    (incident,) = incidents_in(talk(-300, 300) + pile_on(0, 40))

    assert (incident.rule, incident.group) == ("bullying-spike", Group("topic", "夜市"))
    assert abs(minute_of(incident.started_at)) < 1
    assert minute_of(incident.opened_at) < 5
    assert 55 < minute_of(incident.resolved_at) < 75
    assert incident.why.usual == pytest.approx(0.04, abs=0.005)
    assert incident.peak.describe().endswith(f"in 15 min, usually 4%, {incident.peak.flagged} voices")


def test_a_conversation_with_no_history_and_no_hashtag_fires():
    (incident,) = incidents_in(pile_on(0, 30, topic=None, conversation="42"))

    assert incident.group == Group("conversation", "42")
    assert minute_of(incident.opened_at) < 5


def test_a_slow_burn_is_seen_by_the_long_windows():
    (incident,) = incidents_in(talk(0, 400, rate=0.3, share=0.35))

    assert incident.why.minutes >= 60


@pytest.mark.parametrize(
    "decoy",
    [
        pytest.param(lambda: talk(0, 30, rate=20), id="tenfold burst"),
        pytest.param(lambda: talk(0, 30, rate=60, share=0.08), id="burst that the model misjudges more"),
        pytest.param(lambda: talk(0, 60, rate=10, share=1, voice="spammer"), id="one spammer"),
        pytest.param(lambda: talk(0, 5, rate=1, share=0.6, topic="新话题"), id="3 of 5"),
    ],
)
def test_decoys_open_nothing(decoy):
    assert incidents_in(talk(-300, 300) + decoy()) == []


def test_a_heated_topic_is_judged_against_itself():
    heated = talk(-1500, 300, rate=1, share=0.25)

    def after_a_day(records):
        return advance(RULES, past_of(records), [], at(-60).timestamp(), at(300).timestamp())

    assert after_a_day(heated) == []
    assert len(after_a_day(heated + pile_on(0, 30, share=0.8))) == 1


def test_posts_with_no_author_are_voices_of_their_own_and_it_says_so():
    (incident,) = incidents_in(pile_on(0, 30, voice=None))

    assert incident.why.anonymous == incident.why.voices == incident.why.flagged
    assert "with no author" in incident.why.describe()


def test_rules_and_groupings_on_the_same_posts_make_one_incident_named_by_the_narrower_rule():
    records = pile_on(0, 30, label="gender", topics=("夜市", "搬迁"), conversation="42")
    (incident,) = incidents_in(records + talk(0, 30, rate=1, share=1, conversation="42"))

    assert incident.rule == "gender-bullying-spike"
    assert incident.group.by == "topic"
    assert len(incident.signals) == 6


def test_conversations_under_one_topic_make_one_incident():
    threads = [record for n in range(5) for record in pile_on(3 * n, 40, conversation=f"thread-{n}")]

    assert names(incidents_in(threads)) == [("bullying-spike", "夜市")]


def test_pile_ons_on_different_topics_stay_apart_under_a_topic_that_spans_them():
    records = pile_on(0, 40, topics=("甲", "总")) + pile_on(10, 40, topics=("乙", "总"))

    first, second = incidents_in(records)
    assert "甲" in first.topics
    assert second.group.name == "乙"


def test_one_pile_on_after_another_does_not_become_the_baseline():
    records = [record for n in range(8) for record in pile_on(60 * n, 60 * n + 30, topic=f"话题{n}")]

    delays = [minute_of(incident.opened_at) % 60 for incident in incidents_in(records)]
    assert len(delays) == 8
    assert max(delays) < 5


def test_a_straggler_does_not_reopen_what_is_over_but_a_second_wave_does():
    first = talk(-300, 400, rate=1) + pile_on(0, 30)

    assert len(incidents_in(first + talk(90, 92, rate=1, share=1))) == 1
    assert len(incidents_in(first + pile_on(120, 150))) == 2


def test_it_is_worse_once_it_doubles_and_not_for_going_on():
    (steady,) = incidents_in(pile_on(0, 120))
    (growing,) = incidents_in(pile_on(0, 120) + pile_on(40, 120, rate=10), until=100)

    assert steady.worsenings == ()
    assert growing.status == "worse"
    assert len(growing.worsenings) == 1


def test_a_pending_incident_opens_only_if_it_lasts():
    rules = [Rule(name="patient", pending_minutes=20)]

    assert [one.status for one in incidents_in(pile_on(0, 60), rules, until=10)] == ["pending"]
    assert [one.status for one in incidents_in(pile_on(0, 60), rules, until=30)] == ["open"]
    assert incidents_in(pile_on(0, 5), rules) == []


def test_a_shadow_rule_has_incidents_of_its_own_that_would_not_page():
    found = incidents_in(pile_on(0, 30), [*RULES, Rule(name="trial", shadow=True, sigmas=1)])

    assert {one.rule: one.would_page for one in found} == {"bullying-spike": True, "trial": False}


def health(*stretches, **fields):
    return {
        "search": SourceHealth(
            name="search", interval_seconds=60, checked_at=at(0), stretches=stretches, **fields
        )
    }


def test_a_blind_source_holds_its_incident_open_and_is_an_incident_itself():
    sources = health(Stretch(condition="blind", cause="the cookie expired", since=at(40), until=at(200)))
    records = pile_on(0, 40, source="search") + pile_on(0, 40, topic="别处", source="another")

    during = {one.group.name: one for one in incidents_in(records, until=190, sources=sources)}
    assert (during["夜市"].status, during["夜市"].blind) == ("open", True)
    assert during["别处"].status == "resolved"
    assert minute_of(during["search"].opened_at) == pytest.approx(50, abs=0.2)
    assert "the cookie expired" in during["search"].peak.describe()
    assert {one.status for one in incidents_in(records, until=220, sources=sources)} == {"resolved"}


def test_a_source_that_answers_with_nothing_for_too_long_is_silent():
    sources = health(last_post_at=at(-1000))

    assert incidents_in([], until=400, sources=sources) == []
    assert names(incidents_in([], until=450, sources=sources)) == [("source-silent", "search")]


def test_a_threshold_needs_no_surprise():
    rule = Rule(name="crimes", kind="threshold", label="illegal", group_by="all", min_posts=1, min_voices=10)

    assert names(incidents_in(talk(0, 100, rate=1, ethics="illegal"), [rule])) == [("crimes", "all")]
    assert incidents_in(talk(0, 100, rate=0.5, ethics="illegal"), [rule]) == []


def test_a_score_threshold_replaces_the_label():
    assert incidents_in(pile_on(0, 30), [Rule(name="sure", min_score=0.99)]) == []
    assert len(incidents_in(pile_on(0, 30), [Rule(name="sure", min_score=0.9)])) == 1


def test_a_burst_of_volume_fires_and_does_not_swallow_a_pile_on_within_it():
    rules = [*RULES, Rule(name="busy", kind="volume")]
    records = talk(-300, 300, rate=5) + talk(0, 90, rate=30) + pile_on(30, 60, rate=20, share=0.6)

    assert [incident.rule for incident in incidents_in(records, rules)] == ["busy", "bullying-spike"]


def test_a_stance_shift_needs_a_taught_stance_to_shift_from():
    rules = [Rule(name="turn", kind="stance-shift")]

    def turn(taught):
        favor, against = ({"stance": {"搬迁": side}, "taught": taught} for side in ("favor", "against"))
        return talk(-300, 0, **favor) + talk(-300, 0, rate=0.5, **against), talk(0, 10, rate=4, **against)

    before, after = turn(["搬迁"])
    assert names(incidents_in(before + after, rules)) == [("turn", "搬迁")]
    assert incidents_in(after, rules) == []
    before, after = turn([])
    assert incidents_in(before + after, rules) == []


episodes = st.lists(
    st.builds(
        lambda since, minutes, **fields: talk(since, since + minutes, **fields),
        since=st.integers(0, 150),
        minutes=st.integers(5, 50),
        rate=st.integers(1, 6),
        share=st.sampled_from([0.04, 0.2, 0.5, 0.9]),
        label=st.sampled_from(["gender", "other"]),
        topics=st.sampled_from([("甲",), ("乙",), ("甲", "乙"), ()]),
        conversation=st.sampled_from([None, "thread-1", "thread-2"]),
    ),
    max_size=6,
)


@settings(max_examples=30)
@given(episodes, st.integers(0, 1500))
def test_incidents_do_not_depend_on_where_the_work_is_cut_or_done_again(episodes, ticks):
    history = past_of([record for episode in episodes for record in episode])
    start, cut, end = at(0).timestamp(), at(0).timestamp() + 10 * ticks, at(250).timestamp()
    whole = advance(RULES, history, [], start, end)

    assert advance(RULES, history, advance(RULES, history, [], start, cut), cut, end) == whole
    assert advance(RULES, history, rewind(whole, at(ticks / 6)), cut, end) == whole
