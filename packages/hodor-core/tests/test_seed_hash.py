import csv
import hashlib
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hodor.dbt.describe.seed_hash import seed_hash


@pytest.fixture(scope="module")
def hash_of(tmp_path_factory):
    path = tmp_path_factory.mktemp("seeds") / "seed.csv"

    def hash_of(text, delimiter=","):
        path.write_bytes(text.encode())
        return seed_hash(path, delimiter)

    return hash_of


def test_it_is_the_sha256_of_the_file_with_lf(hash_of):
    assert hash_of("a,b\r\n1,2\r\n") == hashlib.sha256(b"a,b\n1,2\n").hexdigest()


@pytest.mark.parametrize(
    ("windows", "unix", "delimiter"),
    [
        ('a,b\r\n1,"x\ny"\r\n', 'a,b\n1,"x\ny"\n', ","),
        ('\ufeff"a";b\r\n"say ""hi""";2', '\ufeff"a";b\n"say ""hi""";2', ";"),
    ],
)
def test_line_endings_between_rows_are_no_change(hash_of, windows, unix, delimiter):
    assert hash_of(windows, delimiter) == hash_of(unix, delimiter)


@pytest.mark.parametrize("before", ["", '5" disk,1\r\n'])
def test_line_endings_inside_a_value_are_a_change(hash_of, before):
    assert hash_of(f'a,b\r\n{before}1,"x\r\ny"\r\n') != hash_of(f'a,b\r\n{before}1,"x\ny"\r\n')


def test_the_end_of_a_large_file_counts(hash_of):
    rows = "n\r\n" + "1234567\r\n" * 150_000
    assert hash_of(rows + "1\r\n") != hash_of(rows + "2\r\n")


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.sampled_from(["a", ",", '"', "\r\n", "\n"]), max_size=12), st.data())
def test_one_hash_means_one_table(hash_of, pieces, data):
    other = [
        data.draw(st.sampled_from(["\n", "\r\n"])) if piece.endswith("\n") else piece for piece in pieces
    ]
    first, second = "".join(pieces), "".join(other)
    rows = [list(csv.reader(io.StringIO(text, newline=""))) for text in (first, second)]
    assert hash_of(first) != hash_of(second) or rows[0] == rows[1]
