"""The shortcuts that large traces need give what the long way gives, on a simulated machine that fills every table."""
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest


@pytest.fixture(scope="module")
def machine(trace_at, server, tmp_path_factory):
    trace = trace_at(tmp_path_factory.mktemp("large") / "t.wtr")
    simulate = server.command("")[0].parent / "tests/simulate"
    trace.path.write_bytes(subprocess.check_output([simulate, "60000", "10", "600", "2", "5"]))
    return trace


def test_the_simulation_fills_every_table_that_is_recorded(machine):
    assert [name for name, count in machine.rows("table rows", "tables") if not count] == ["critical_path", "regions"]


@pytest.mark.parametrize("shape", ["--tree", "--inverted"])
def test_a_tree_has_the_paths_of_a_hundredth(machine, shape):
    rows = machine.rows("total_ns depth", "report", "cpu", shape)
    least_ns = sum(total_ns for total_ns, depth in rows if not depth) // 100
    count = sum(total_ns >= least_ns for total_ns, _ in rows)
    lines = machine.lines("report", "cpu", shape)
    assert 5 < count < len(rows) and "left out" in lines[-1]
    assert lines[:-1] == machine.lines("report", "cpu", shape, "--limit", min(count, 150))[:-1]


def test_a_flame_graph_of_changes_has_the_widths_of_all_its_stacks(make_trace):
    def sample(stack, weight_ns):
        return f"sample 1ms thread=2 weight_ns={weight_ns} stack=app!main;{stack}\n"

    start = "process pid=1 name=app\nthread process=1 tid=1\n" + sample("app!heavy", 10**9)
    before, after = (make_trace(start + "".join(sample(f"app!many;app!{side}{i}", 1000) for i in range(count)))
                     for side, count in (("old", 40), ("new", 70)))
    widths = Counter()
    for box in ElementTree.fromstring(before.text("diff", after.path, "--flame")).iter():
        if box.get("data-box"):
            widths[box[0].text.split("\n")[0]] += int(box.get("data-box").split()[2])
            assert not box[0].text.startswith("many") or "from 40.0 us to 70.0 us" in box[0].text
    assert widths == {"all": 10**9 + 110000, "app": 10**9 + 110000, "main": 10**9 + 110000, "heavy": 10**9,
                      "many": 110000}
