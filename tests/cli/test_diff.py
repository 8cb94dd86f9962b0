"""Two builds of a program, with other names, ids and addresses, and one function that got slower."""
import random
import xml.etree.ElementTree as ElementTree
from collections import Counter

import pytest

MS = 1_000_000


def build(name, pid, costs, seconds=1, sources="samples,switches"):
    lines = [f"fact name=command value=./{name}", f"fact name=command_pid value={pid}", "fact name=scope value=command",
             f"fact name=sources value={sources}", f"process pid={pid} name={name} origin=exec",
             f"thread process=1 tid={pid} name={name} origin=exec"]
    for at, (calls, ms) in enumerate(costs):
        stack = ";".join(f"{name}!{call}" for call in calls.split(";"))
        lines.append(f'sample {at + 1}ms cpu=0 thread=2 weight_ns={ms}ms stack="{stack}"')
    return "\n".join([*lines, f"checkpoint {seconds}s"])


@pytest.fixture(scope="module")
def old(make_trace):
    return make_trace(build("app-1", 10, [("main;parse.isra.0", 100), ("main;draw", 300), ("main;gone", 10),
                                          ("main;app-1+0x1234", 40)]))


@pytest.fixture(scope="module")
def new(make_trace):
    return make_trace(build("app-2", 77, [("main;parse", 150), ("main;parse.cold", 50), ("main;draw", 290),
                                          ("main;app-2+0x99", 40), ("main;fresh", 4)]))


def figures(rows):
    return [(*row[:-3], *(value // MS for value in row[-3:])) for row in rows]


def test_functions_are_matched_by_name_and_the_largest_change_comes_first(old, new):
    rows = old.rows("process function before after change", "diff", new.path, "samples", "--group", "pid,function",
                    "--show", "sum(weight_ns)")
    assert figures(rows) == [("app-2", "parse", 100, 200, 100), ("app-2", "draw", 300, 290, -10),
                             ("app-2", "gone", 10, 0, -10), ("app-2", "fresh", 0, 4, 4),
                             ("app-2", "app-2+?", 40, 40, 0)]


def test_what_cannot_be_added_up_is_missing_where_rows_merge_or_are_absent(old, new):
    rows = old.json("diff", new.path, "samples", "--group", "function", "--show", "avg(weight_ns),max(weight_ns)")
    after = {row["function"]: (row["after"], row["max(weight_ns)_after"]) for row in rows}
    assert (after["parse"], after["gone"], after["draw"]) == ((None, 150 * MS), (None, None), (290 * MS, 290 * MS))


def test_overview(old, new):
    rows = {(row["section"], row["name"]): row for row in old.json("diff", new.path)}
    assert rows["total", "CPU time, sampled"]["change"] == 84 * MS
    assert rows["function", "parse"]["change_percent"] == 100
    assert ["+100", "ms", "+100.0%", "100", "ms", "200", "ms", "parse"] in map(str.split, old.lines("diff", new.path))


def test_what_one_side_did_not_record_did_not_shrink(old, make_trace):
    rows = old.rows("name", "diff", make_trace(build("app-2", 5, [], sources="disk")).path)
    assert rows == [("duration",)]


@pytest.mark.parametrize("words, status, cause", [
    ("--threshold 10%", 1, "CPU time, sampled grew from 450 ms to 534 ms"), ("--threshold 20%", 0, ""),
    ("--threshold 10%,90ms", 0, ""), ("samples --group function --show sum(weight_ns) --threshold 50%", 1, "of parse"),
    ("samples --group function --show sum(weight_ns) --threshold 150%", 0, ""),
    ("samples --group function --show sum(weight_ns) --threshold 150%,1ms", 1, "of fresh"),
    ("--tree --threshold 99ms", 1, "parse"),
])
def test_threshold_sets_the_exit_status_and_the_report_is_still_written(old, new, words, status, cause):
    done = old.run("diff", new.path, *words.split(), status=status)
    assert "parse" in done.stdout
    assert cause in done.stderr and bool(done.stderr) == bool(status)
    assert not old.run("diff", old.path, *words.split()).stderr


def test_two_ranges_of_one_trace(old):
    words = "diff samples --before ..2ms --after 2ms..6ms --show sum(weight_ns)".split()
    assert figures(old.rows("before after change", *words)) == [(100, 350, 250)]
    assert old.rows("before after", *words, "--per-second") == [(100 * MS / 0.002, 350 * MS / 0.004)]


def test_flame_graph_has_room_for_what_came_and_what_went(old, new):
    boxes = {box[0].text.split("\n")[0]: (int(box.get("data-box").split()[2]) // MS, box[1].get("fill"), box[0].text)
             for box in ElementTree.fromstring(old.text("diff", new.path, "--flame")).iter() if box.get("data-box")}
    assert [boxes[name][0] for name in ("all", "parse", "gone", "fresh")] == [554, 200, 10, 4]
    assert boxes["parse"][1].startswith("hsl(4,") and boxes["gone"][1].startswith("hsl(215,")
    assert boxes["parse"][2].endswith("+100 ms, from 100 ms to 200 ms")


@pytest.mark.parametrize("seed", range(4))
def test_stacks_agree_with_counting_by_hand(make_trace, seed):
    generator = random.Random(seed)
    sides = [[(";".join(generator.choices("abc", k=generator.randint(1, 5))), generator.randint(1, 9))
              for _ in range(200)] for _ in range(2)]
    before, after = (make_trace(build("app", 10 + at, side)) for at, side in enumerate(sides))
    sums = [sum((Counter({calls: ms * MS}) for calls, ms in side), Counter()) for side in sides]
    expected = {calls: (sums[0][calls], sums[1][calls]) for calls in sums[0] | sums[1]}
    folded = [line.replace("app!", "").split() for line in before.lines("diff", after.path, "--folded")]
    assert {stack.removeprefix("app;"): (int(a), int(b)) for stack, a, b in folded} == expected
    rows = before.rows("stack before after", "diff", after.path, "samples", "--group", "stack", "--show", "weight_ns")
    assert {stack.replace("app!", ""): (a, b) for stack, a, b in rows} == expected
    path = []
    for depth, name, old, new in before.rows("depth function before after", "diff", after.path, "--tree"):
        path[depth:] = [name]
        below = [value for calls, value in expected.items() if calls.split(";")[:len(path[2:])] == path[2:]]
        assert (old, new) == tuple(map(sum, zip(*below)))


@pytest.mark.parametrize("words, cause", [
    ("", "two traces"), ("NEW sample", "samples"), ("NEW samples --show function", "no difference"),
    ("NEW --threshold 10", "needs a unit"), ("NEW --threshold 5%,6%", "percentage"), ("NEW --tree --folded", "one of"),
    ("NEW marks --tree", "no stacks"), ("NEW --tree --group process", "ends with a stack"),
    ("NEW --before 5s..6s", "--before"), ("NEW --range ..1s --after ..1s", "both sides"), ("NEW -o NEW", "overwrite"),
])
def test_mistakes_are_named(old, new, words, cause):
    size = new.path.stat().st_size
    assert cause in old.error("diff", *words.replace("NEW", str(new.path)).split())
    assert new.path.stat().st_size == size
