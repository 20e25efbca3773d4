"""Taking back one render's changes to shared lists and mappings, in dbt's own Jinja."""

import copy
import random

import pytest
from dbt_common.clients.jinja import get_template

from hodor.dbt.patching import holding
from hodor.dbt.render.changes import Changes, Shared, changes

CALLS = [
    "graph.names.append(N)",
    "graph.names.extend([N, N] | map('int'))",
    "graph.names.insert(1, N)",
    "graph.names.pop()",
    "graph.names.pop(0)",
    "graph.names.remove(N)",
    "graph.names.reverse()",
    "graph.names.sort(reverse=true)",
    "graph.names.clear()",
    "graph.by.update({N: [N]})",
    "graph.by.update([(N, [])], self=[N], method=[])",
    "graph.by.clear()",
    "graph.by.pop(N)",
    "graph.by.pop(N, none)",
    "graph.by.popitem()",
    "graph.by.setdefault(N, []).append(N)",
    "graph.by.setdefault([])",
    "dict.update(graph.by, {N: []})",
    "graph.names.extend([N, 7, N] | reject('in', graph.names))",
    "graph.by.update([(N, []), (5, [])] | reject('none'), last=[])",
]


@pytest.fixture
def graph():
    return {"names": [3, 1, 2], "by": {1: [1], 2: []}}


@pytest.fixture
def shared(graph):
    shared = Shared()
    shared.add([graph])
    with shared.watched():
        yield shared


def render(call, graph, own=None):
    """In a loop, where Jinja passes a keyword of its own."""
    context = {"graph": graph}
    template = get_template("{% for _ in [1] %}{% set local = [] %}{{ " + call + " }}{% endfor %}", context)
    with holding(changes, own):
        try:
            return template.render(context)
        except (LookupError, TypeError, ValueError) as error:
            return repr(error)


def unchecked(shared):
    return Changes(shared, (), lambda values: None)


@pytest.mark.parametrize("seed", range(20))
def test_calls_do_what_they_would_unwatched_and_are_undone(graph, shared, seed):
    before, unwatched, own = copy.deepcopy(graph), copy.deepcopy(graph), unchecked(shared)
    chance = random.Random(seed)
    for call in chance.choices(CALLS, k=12):
        call = call.replace("N", str(chance.randrange(4)))
        assert render(call, graph, own) == render(call, unwatched), call
        assert repr(graph) == repr(unwatched), call
    assert own.without_them(graph["names"]) == before["names"]
    assert graph == unwatched != before
    own.undo()
    assert graph == before


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_two_renders_are_undone_in_either_order(graph, shared, order):
    renders = {"a": unchecked(shared), "b": unchecked(shared)}
    for name in "abcab":
        render(f"graph.names.append('{name}'), graph.by.update({name}=1)", graph, renders.get(name))
    for name in order:
        renders[name].undo()
    assert graph == {"names": [3, 1, 2, "c"], "by": {1: [1], 2: [], "c": 1}}


@pytest.mark.parametrize(("first", "second"), [("'own'", "'other'"), ("true", "true")])
def test_what_another_render_wrote_later_stays(graph, shared, first, second):
    own = unchecked(shared)
    render(f"graph.update(last={first})", graph, own)
    render(f"graph.update(last={second})", graph)
    expected = graph["last"]
    own.undo()
    assert graph["last"] == expected


def test_what_another_render_wrote_earlier_comes_back(graph, shared):
    own = unchecked(shared)
    render("graph.update(count=1)", graph)
    render("graph.update(count=graph.count + 1)", graph, own)
    own.undo()
    assert graph["count"] == 1


def test_a_cache_that_another_render_asked_for_stays_whole_and_is_not_filled_twice(graph, shared):
    own, fill = unchecked(shared), "graph.setdefault('asked', []).append('own')"
    render(f"{fill}, graph.setdefault('unasked', [])", graph, own)
    render("graph.setdefault('asked', [])", graph)
    own.undo()
    assert graph["asked"] == ["own"] and "unasked" not in graph
    render(fill, graph, own)
    assert graph["asked"] == ["own"]
    render(fill, graph, own)
    assert graph["asked"] == ["own", "own"]


def test_a_refused_change_is_never_applied_and_a_local_list_is_not_checked(graph, shared):
    def refuse(values):
        raise ValueError(*values)

    own = Changes(shared, (), refuse)
    assert render("local.append('prod') or local", graph, own) == "['prod']"
    assert render("graph.names.append('prod')", graph, own) == "ValueError('prod')"
    assert graph["names"] == [3, 1, 2]


def test_a_private_value_is_undone_whoever_changed_it(shared):
    results = {"main": "first"}
    own = Changes(shared, [results], lambda values: None)
    results.update(main=None, later="second")
    assert "second" in own.added()
    own.undo()
    assert results == {"main": "first"}
