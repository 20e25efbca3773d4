import pytest

from hodor import BusyError, read_batch


class Reader:
    """Squares numbers, and fails on a batch that has a negative one."""

    def __init__(self):
        self.batches = []

    def __call__(self, batch):
        self.batches.append(list(batch))
        if bad := [n for n in batch if n < 0]:
            raise ValueError(bad[0])
        return {n: n * n for n in batch}


def outcome(found):
    return {key: "failed" if isinstance(value, Exception) else value for key, value in found.items()}


@pytest.mark.parametrize(("keys", "batches"), [([], []), ([0, 1, 2], [[0, 1, 2]])])
def test_a_healthy_batch_is_read_at_most_once(keys, batches):
    read = Reader()
    assert (read_batch(keys, read), read.batches) == ({n: n * n for n in keys}, batches)


def test_a_bad_key_is_found_by_halving_and_gets_its_own_error():
    read = Reader()
    found = read_batch([0, -1, 2, 3], read)
    assert outcome(found) == {0: 0, -1: "failed", 2: 4, 3: 9} and found[-1].args == (-1,)
    assert read.batches == [[0, -1, 2, 3], [0, -1], [0], [-1], [2, 3]]


def test_a_blamed_key_is_left_out_without_halving():
    read = Reader()
    found = read_batch([1, -2, 3, 4], read, blame=lambda error, batch: error.args[0])
    assert outcome(found) == {1: 1, -2: "failed", 3: 9, 4: 16}
    assert read.batches == [[1, -2, 3, 4], [1, 3, 4]]


def test_blame_can_stop_the_reading():
    def stop(error, batch):
        raise error

    with pytest.raises(ValueError):
        read_batch([-1], Reader(), blame=stop)


def test_when_everything_fails_the_reads_are_limited():
    read, keys = Reader(), range(-100, 0)
    assert outcome(read_batch(keys, read, most_failures=9)) == dict.fromkeys(keys, "failed")
    assert len(read.batches) == 9


@pytest.mark.parametrize("error", [TimeoutError(), BusyError("locked")])
def test_what_hodor_asks_again_after_is_passed_on(error):
    def read(batch):
        raise error

    with pytest.raises(type(error)):
        read_batch([1, 2], read)
