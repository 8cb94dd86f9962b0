"""For the stage `threads`: a trace that is large enough for every core to get work gives the answers of one core."""
import os
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from test_view import BUILD, pivot_of, serving


@pytest.fixture(scope="module")
def large(tmp_path_factory, trace_at):
    path = tmp_path_factory.mktemp("large") / "t.wtr"
    with path.open("wb") as file:
        subprocess.run([BUILD / "tests/simulate", "700000", "40", "2000", "8"], stdout=file, check=True)
    return trace_at(path)


@pytest.mark.parametrize("words", [
    "report", "why --tid 9", "table switches --group process,stack --show sum(wait_ns),p99(ready_ns) --range 1ms..",
    "table switches --where cpu=1 --sort run_ns --limit 9", "report dump --no-stacks --range ..300ms",
    "export --to wtr --range ..300ms",
])
def test_command(large, words):
    command = large.command(*words.split())
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    assert subprocess.check_output(command) == subprocess.check_output(one_core + command)


def calls(viewer):
    """Each twice, so that some meet while their answer is being made."""
    window = {"from_ns": 10**7, "to_ns": 2 * 10**8}
    listed = [("findings", {}), ("overview", {}), ("information", {}),
              ("sql", {"query": "select count(*) from critical_path"}),
              ("sql", {"query": "select process, sum(weight_ns) from samples group by 1"}),
              ("flame", {"from": {"table": "samples"}, "stack": {"column": "stack"}, "weight": "weight_ns"}),
              ("find", {"pivot": pivot_of("samples", ["stack"], "weight_ns"), "text": "1"}),
              ("why", {"question": {"tid": 9}}), ("regions", {"texts": []})]
    for table in viewer.call("catalogue")["tables"]:
        if table["name"] not in ("samples", "switches", "threads"):
            continue
        for preset in table["presets"][:3]:
            pivot = pivot_of(table["name"], preset["group"], " ".join(preset["show"]), where=preset["where"],
                             range=window)
            listed.append(("children", {"pivot": pivot, "path": [], "offset": 0, "limit": 50}))
        for graph in table["graphs"]:
            listed.append(({"spans": "lanes", "scatter": "scatter"}.get(graph["kind"], "series"), {
                "source": {"table": table["name"], "where": graph["where"]}, "graph": graph["name"],
                "group": graph["group"], "measure": graph["measure"], "buckets": 50, "limit": 9, "width": 9,
                "height": 9}))
    return 2 * listed


def test_calls_that_come_together_get_the_answers_that_they_get_alone(large):
    with serving(large) as viewer:
        asked = calls(viewer)
        random.Random(int(os.environ.get("WHOLETRACE_SEED", 1))).shuffle(asked)

        def answer(call):
            return viewer.call(call[0], **call[1])

        with ThreadPoolExecutor(8) as pool:
            together = list(pool.map(answer, asked))
        assert together == list(map(answer, asked))
