"""The built-in stack tags know this kernel's functions."""
from collections import Counter

import pytest
from harness import functions, through, workload

CALLS = {
    "Memory\\Mapping": ["mmap", "mprotect", "mremap", "madvise", "brk"],
    "Files": ["read", "stat", "open", "rename", "unlink", "mkdir"],
    "IPC": ["pipe"],
    "Network": ["udp"],
    "Waiting\\Locks": ["futex"],
    "Waiting\\Polling": ["poll", "epoll"],
}
# More kernel frames than entering and dispatching a call take.
DEEP = 5


@pytest.fixture(scope="module")
def samples(module_lab):
    run = module_lab.record(workload("activities", 80, module_lab.folder), "-e", "samples")
    rows = run.trace.rows(f"select stack, stack_tag from samples where pid = {run.pid}")
    return [row for row in rows if len(functions(row["stack"], kernel=True)) >= DEEP]


@pytest.mark.parametrize("call, tag", [(call, tag) for tag, calls in CALLS.items() for call in calls])
def test_work_in_a_call_has_its_tag(samples, call, tag):
    counts = Counter(row["stack_tag"] for row in through(samples, f"call_{call}"))
    assert counts[tag] > 2 * counts["System calls"], counts
