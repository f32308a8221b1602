"""Seeded broker histories; see docs/internals/histories.md. `make test-long` runs all seeds."""

from collections import defaultdict
from itertools import pairwise

import pytest

from histories.deliveries import compare
from histories.generator import ACTION_GROUPS, action_of, generate
from histories.runner import run
from histories.settings import DAY_MS, FILTERS, PREALLOCATIONS, PRICES, VIRTUAL_TOPIC
from histories.steps import ENDINGS, Consume, Event, Send, Unsubscribe

# A repair with redelivered messages and a restart onto a compaction file, and a purge beyond the
# memory limit of a broker that sets the user of each message.
QUICK_SEEDS = (37, 56)
ALL_SEEDS = range(1, 401)
SEEDS_OF_NEWER_RELEASES = [*range(1, 51), *range(201, 241)]


def has(kind, holds=lambda step: True):
    return lambda history: any(isinstance(step, kind) and holds(step) for step in history.steps)


def follows(first, second):
    return lambda history: (Event(first), Event(second)) in pairwise(history.steps)


def setting(name, *values):
    return lambda history: (getattr(history.settings, name) in values if values
                            else getattr(history.settings, name))


FEATURES = {
    "topic": has(Send, lambda step: PRICES in step.to),
    "durable with a selector": has(Consume, lambda step: step.origin.name and step.origin.selector),
    "plain durable": has(Consume, lambda step: step.origin.name and not step.origin.selector),
    "removed durable": has(Unsubscribe),
    "virtual topic": has(Send, lambda step: VIRTUAL_TOPIC in step.to),
    "priorities": has(Send, lambda step: len(step.priorities) > 1),
    "expired": has(Send, lambda step: step.expires_at_once),
    "to expire": has(Send, lambda step: step.ttl_ms == DAY_MS),
    "groups": has(Send, lambda step: step.grouped),
    "body longer than a journal file": lambda history: has(
        Send, lambda step: step.size > history.settings.journal_kb * 1024)(history),
    "compressed body": has(Send, lambda step: step.compressed),
    "delivered job": has(Send, lambda step: 0 < step.delay_ms < DAY_MS),
    "pending job": has(Send, lambda step: step.delay_ms == DAY_MS),
    "restart onto a compaction file": follows("compact", "restart"),
    "crash onto a compaction file": follows("compact", "crash"),
    **{f"send, {name}": has(Send, lambda step, name=name: step.ending == name)
       for name in ENDINGS if name != "reject"},
    **{f"consume, {name}": has(Consume, lambda step, name=name: step.ending == name)
       for name in ENDINGS},
    **{kind: has(Event, lambda step, kind=kind: step.kind == kind)
       for kind in ("restart", "crash", "checkpoint", "compact", "resolve")},
    **{name: setting("preallocation", name) for name in PREALLOCATIONS},
    **{f"mKahaDB {filters}": setting("filters", filters) for filters in FILTERS},
    **{name: setting(name) for name in """index_directory archive old_version redelivery_plugin
        time_stamp_plugin user_ids composite prioritized small_memory individual_dlqs""".split()},
}


def actions_by_feature(seeds):
    met = defaultdict(set)
    for history in map(generate, seeds):
        for name, is_in in FEATURES.items():
            if is_in(history):
                met[name].add(history.action)
    return met


def test_the_seeds_bring_every_feature_to_every_action():
    met = actions_by_feature(ALL_SEEDS)
    # The generator explains why prepared transactions avoid the first two. The others are chance.
    assert [(name, action) for name in FEATURES for group in ACTION_GROUPS for action in group
            if action not in met[name]] == [
        ("restart onto a compaction file", "resolve"), ("crash onto a compaction file", "resolve"),
        ("os_kernel_copy", "send"), ("index_directory", "copy")]


def test_the_seeds_of_newer_releases_have_every_feature():
    assert set(actions_by_feature(SEEDS_OF_NEWER_RELEASES)) == set(FEATURES)
    assert set(map(action_of, SEEDS_OF_NEWER_RELEASES)) == set(map(action_of, ALL_SEEDS))


def test_a_seed_always_gives_the_same_history():
    assert generate(7) == generate(7) != generate(7 + len(ACTION_GROUPS[0]))


@pytest.mark.parametrize("got, words", [
    ([{"n": 1, "user": "a"}], "1 of 2 are missing: 2"),
    ([{"n": 1, "user": "a"}, {"n": 2}, {"n": 2}], "1 should not have come: 2"),
    ([{"n": 2}, {"n": 1, "user": "a"}], "the order is [2, 1]"),
    ([{"n": 1, "user": "b"}, {"n": 2}], "1 have another user"),
    ([{"n": 1, "user": "a"}, {"n": 2, "property new": "x"}], "1 have another property new")])
def test_a_comparison_names_each_kind_of_difference(got, words):
    expected = [{"n": 1, "user": "a"}, {"n": 2}]
    assert not list(compare("orders", expected, expected))
    difference, = compare("orders", expected, got)
    assert words in difference


def test_a_few_histories():
    results = list(run(QUICK_SEEDS, workers=1))
    assert len(results) == len(QUICK_SEEDS)
    if problems := [result.explanation() for result in results if result.problem]:
        pytest.fail("\n\n".join(problems), pytrace=False)
