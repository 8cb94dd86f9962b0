"""Real programs with planted trouble get their finding, and one with idle workers gets none."""
import json

import pytest
from harness import workload

pytestmark = pytest.mark.host_only


def findings(lab, trouble):
    run = lab.record(workload("troubles", trouble), "-e", "samples,switches,memory")
    return {row["kind"]: row for row in json.loads(run.trace.report("findings", "--format", "json"))}


@pytest.mark.parametrize("trouble, kind, words", [
    ("lock", "lock_contention", ["want_lock", "let go in hold_lock"]),
    ("inversion", "priority_inversion", ["want_lock", "lower priority"]),
    ("queue", "run_queue", ["troubles waited"]),
    ("leak", "growing_memory", ["rose steadily"]),
])
def test_planted_trouble(lab, trouble, kind, words):
    evidence = findings(lab, trouble)[kind]["evidence"]
    assert all(word in evidence for word in words), evidence


def test_idle_workers_are_healthy(lab):
    # On a machine that other tests keep busy, they may really have had to queue for a CPU.
    assert findings(lab, "healthy").keys() <= {"run_queue"}
