import threading

import pytest

from hodor import Relation, Table, Unknown
from hodor.engine.catalog import Catalog
from hodor.engine.workers import Workers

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
