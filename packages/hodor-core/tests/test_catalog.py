import threading

import pytest

from hodor import Busy, BusyError, Relation, Table, Unknown
from hodor.calls.workers import Workers
from hodor.observe.catalog import Catalog
from hodor.state.recorder import Recorder

A, B = Relation("d", "s", "a"), Relation("d", "s", "b")


class CountingProbe:
    batch_size = 100

    def __init__(self):
        self.batches, self.version = [], "1"
        self.entered, self.proceed = threading.Event(), threading.Event()
        self.proceed.set()

    def inspect(self, relations):
        version = self.version
        self.batches.append(list(relations))
        self.entered.set()
        self.proceed.wait()
        return {relation: Table(version=version) for relation in relations if relation != B}


@pytest.fixture
def parts():
    probe, errors = CountingProbe(), []
    workers = Workers("test", 2, 1, lambda: None)
    yield probe, Catalog(probe, workers, errors.append), errors
    probe.proceed.set()
    assert workers.close(10)


def read(catalog, relation):
    return catalog.relations([relation], live_views=True)[relation]


def test_each_relation_is_read_once_in_full_batches(parts):
    probe, catalog, _ = parts
    relations = [Relation("d", "s", f"t{n}") for n in range(1000)]
    catalog.prefetch(relations)
    assert {read(catalog, relation).version for relation in reversed(relations)} == {"1"}
    assert sorted(map(len, probe.batches)) == [100] * 10


def test_a_relation_that_is_left_out_is_unknown_alone(parts):
    _, catalog, errors = parts
    states = catalog.relations([A, B], live_views=True)
    assert (type(states[A]), type(states[B]), errors) == (Table, Unknown, [])


def test_a_read_begun_before_a_write_does_not_answer_after_it(parts):
    probe, catalog, _ = parts
    probe.proceed.clear()
    catalog.prefetch([A])
    probe.entered.wait()
    probe.version = "2"
    catalog.built(A)
    probe.proceed.set()
    assert read(catalog, A).version == "2"


def test_a_probe_that_hangs_is_given_up_on(parts):
    probe, catalog, errors = parts
    probe.proceed.clear()
    assert isinstance(read(catalog, A), Unknown)
    assert "hodor_timeout_seconds" in errors[0]


class PartlySlowProbe:
    """Hangs on any batch that has a relation called slow-something."""

    def __init__(self, batch_size):
        self.batch_size, self.batches, self.proceed = batch_size, [], threading.Event()

    def inspect(self, relations):
        self.batches.append(list(relations))
        if any(relation.name.startswith("slow") for relation in relations):
            self.proceed.wait()
        return dict.fromkeys(relations, Table(version="1"))


@pytest.fixture
def partly_slow():
    opened = []

    def open_catalog(batch_size):
        probe, abandoned = PartlySlowProbe(batch_size), []
        workers = Workers("test", 2, 1, lambda: None, abandon=abandoned.append)
        opened.append((probe, workers))
        return probe, Catalog(probe, workers, lambda message: None), abandoned

    yield open_catalog
    for probe, workers in opened:
        probe.proceed.set()
        assert workers.close(10)


@pytest.mark.parametrize("batch_size", [1, 100])
def test_slow_relations_make_only_themselves_unknown(partly_slow, batch_size):
    probe, catalog, abandoned = partly_slow(batch_size)
    relations = [Relation("d", "s", name) for name in ("a", "slow_1", "slow_2", "b", "slow_3", "c")]
    states = catalog.relations(relations, live_views=True)
    unknown = {relation.name: state.why for relation, state in states.items() if isinstance(state, Unknown)}
    assert unknown == dict.fromkeys(["slow_1", "slow_2", "slow_3"], "it could not be read within 1 s")
    assert len(abandoned) >= 2

    probe.batches.clear()
    catalog.written(None)
    assert catalog.relations(relations, live_views=True) == states
    assert sorted(relation.name for batch in probe.batches for relation in batch) == ["a", "b", "c"]


def test_a_probe_that_always_hangs_costs_a_few_timeouts_in_all(partly_slow):
    probe, catalog, _ = partly_slow(1)
    states = catalog.relations([Relation("d", "s", f"slow_{n}") for n in range(50)], live_views=True)
    assert {type(state) for state in states.values()} == {Unknown}
    assert 2 < len(probe.batches) < 15


@pytest.mark.parametrize(
    "answer", [Busy("it is locked"), BusyError("no connection"), Unknown("it is foreign")]
)
def test_only_what_was_busy_is_asked_for_again(parts, answer):
    probe, _, errors = parts

    def inspect(relations):
        probe.batches.append(relations)
        if len(probe.batches) > 1:
            return {A: Table(version="1")}
        if isinstance(answer, Exception):
            raise answer
        return {A: answer}

    probe.inspect, workers = inspect, Workers("test", 1, 60, lambda: None)
    catalog = Catalog(probe, workers, errors.append)
    assert isinstance(read(catalog, A), Unknown)
    assert isinstance(read(catalog, A), Table) == (type(answer) is not Unknown)
    assert errors == [] and workers.close(10)


def test_records_that_a_busy_store_put_off_are_written_once_later():
    class Store:
        def append(self, records):
            calls.append(len(records))
            if len(calls) == 1:
                raise BusyError("the table is locked")
            written.extend(records)

    calls, written, errors = [], [], []
    workers = Workers("test", 1, 60, lambda: None)
    recorder = Recorder(Store(), workers, errors.append)
    for number in range(600):
        recorder.add(number)
    recorder.flush()
    assert (written, len(calls), errors) == (list(range(600)), 2, []) and workers.close(10)


def test_batches_shrink_when_every_full_one_is_too_slow(parts):
    probe, _, errors = parts

    def inspect(relations):
        if len(relations) > probe.batch_size // 2:
            raise TimeoutError
        return dict.fromkeys(relations, Table(version="1"))

    probe.inspect, workers = inspect, Workers("test", 1, 60, lambda: None)
    relations = [Relation("d", "s", f"t{n}") for n in range(1000)]
    states = Catalog(probe, workers, errors.append).relations(relations, live_views=True)
    assert (set(states.values()), errors) == ({Table(version="1")}, []) and workers.close(10)


def test_what_was_queued_while_a_probe_was_given_up_is_answered_when_it_is_back():
    slow = [Relation("d", "s", f"slow_{n}") for n in range(3)]
    late, entered, proceed = Relation("d", "s", "late"), threading.Event(), threading.Event()

    class Probe:
        batch_size = 1

        def inspect(self, relations):
            if relations[0] in slow:
                raise TimeoutError
            if relations == [late]:
                entered.set()
                proceed.wait()
            return dict.fromkeys(relations, Table(version="1"))

    workers = Workers("test", 2, 60, lambda: None)
    catalog = Catalog(Probe(), workers, lambda message: None)
    catalog.prefetch([late])
    entered.wait()
    catalog.prefetch([*slow, A])
    workers.call(lambda: None)
    proceed.set()
    while not isinstance(read(catalog, late), Table):
        pass
    asking = threading.Thread(target=read, args=[catalog, A], daemon=True)
    asking.start()
    asking.join(10)
    assert not asking.is_alive()
    assert workers.close(10)
