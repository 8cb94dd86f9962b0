"""What `merge` does with files; tests/unit/merge.c covers what it does with events."""
import stat

import pytest


def part(start_ms, boot="1"):
    return f"""
fact name=boot_id value={boot}
fact name=start_since_boot_ns value={start_ms * 1_000_000}
process pid=10 name=server origin=existing identity=7
thread process=1 tid=10 name=server origin=existing identity=7
sample 10ms thread=2 weight_ns=1ms stack=server!main
checkpoint 100ms
"""


@pytest.fixture
def first(make_trace):
    return make_trace(part(0))


def test_result_is_private_and_may_replace_an_input(first, make_trace):
    done = first.run("merge", make_trace(part(300)).path, "-o", first.path)
    assert "lost" in done.stderr and done.stdout == ""
    assert stat.S_IMODE(first.path.stat().st_mode) == 0o600
    assert first.rows("time_ns process_key", "sql", "select * from samples") == [(10_000_000, 1), (310_000_000, 1)]
    assert first.rows("time_ns duration_ns", "sql", "select * from lost") == [(100_000_000, 200_000_000)]
    warning = first.run("table", "samples").stderr
    assert "did not all run the whole time" in warning and "were lost" not in warning


def test_file_that_a_killed_recorder_had_only_begun_adds_nothing(first, make_trace, trace_at, tmp_path):
    first.run("merge", make_trace("").path, "-o", tmp_path / "out.wtr")
    assert trace_at(tmp_path / "out.wtr").rows("time_ns", "sql", "select * from samples") == [(10_000_000,)]


def test_refusal_names_the_cause_and_leaves_the_output_alone(first, make_trace, tmp_path):
    (tmp_path / "text").write_text("text")
    out = tmp_path / "out.wtr"
    out.write_text("old")
    assert "different boots" in first.error("merge", make_trace(part(0, boot="2")).path, "-o", out, status=1)
    assert "not a wholetrace trace" in first.error("merge", tmp_path / "text", "-o", out, status=1)
    assert "No such file" in first.error("merge", tmp_path / "nowhere", "-o", out, status=1)
    assert "-o" in first.error("merge", out)
    assert "No space left" in first.error("merge", "-o", "/dev/full", status=1)
    assert out.read_text() == "old" and sorted(path.name for path in tmp_path.iterdir()) == ["out.wtr", "text"]


def test_damage_stays_visible(first, make_trace, trace_at, tmp_path):
    second = make_trace(part(100))
    content = bytearray(second.path.read_bytes())
    chunks = [at for at in range(len(content)) if content[at:at + 4] == b"WTRC"]
    content[chunks[-2] - 1] ^= 1  # the samples, which come before the checkpoints and the closing chunk
    second.path.write_bytes(content)
    first.run("merge", second.path, "-o", tmp_path / "out.wtr")
    damage = "select * from lost where reason like 'damaged%'"
    assert trace_at(tmp_path / "out.wtr").rows("time_ns count", "sql", damage) == [(110_000_000, 1)]
