import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from nightloop.errors import DamagedError, NightloopError
from nightloop.store.chain import Chain, sealed
from nightloop.store.ledger import Ledger


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    chain = Chain(tmp_path_factory.mktemp("chain") / "lines.jsonl")
    for number in range(4):
        chain.append({"number": number})
    return chain.path, chain.path.read_bytes()


def numbers(path):
    return [line.values["number"] for line in Chain(path).read()]


def test_a_file_cut_at_any_byte_gives_its_whole_lines_and_can_go_on(written):
    path, data = written
    for length in range(0, len(data), 7):
        path.write_bytes(data[:length])
        chain = Chain(path)
        whole = len(list(chain.read()))
        assert whole == data[:length].count(b"\n")
        chain.append({"number": whole})
        assert numbers(path) == list(range(whole + 1))


@pytest.mark.parametrize("order", [(0, 2, 3), (0, 2, 1, 3), (0, 0, 1)])
def test_a_missing_moved_or_repeated_line_is_refused_by_number(written, order):
    path, data = written
    path.write_bytes(b"".join(data.splitlines(keepends=True)[index] for index in order))
    with pytest.raises(DamagedError, match="line 2"):
        numbers(path)


@seed(1)
@settings(max_examples=200, database=None, deadline=None)
@given(st.integers(0, 500), st.integers(0, 20), st.binary(max_size=20))
def test_any_damage_gives_a_true_prefix_or_our_own_error(written, start, length, noise):
    path, data = written
    path.write_bytes(data[:start] + noise + data[start + length :])
    try:
        read = numbers(path)
    except NightloopError as error:
        assert path.name in str(error)
    else:
        assert read == list(range(len(read)))


@pytest.mark.parametrize(
    "line", [b'{"at":1,"type":"unheard_of"}', b'{"at":1,"type":"job_started","job":"x"}', b'{"type":1}']
)
def test_a_well_sealed_line_that_is_no_first_event_is_refused(tmp_path, line):
    (tmp_path / "ledger.jsonl").write_bytes(sealed(line))
    with pytest.raises(DamagedError, match="line 1"):
        list(Ledger(tmp_path / "ledger.jsonl").read())
