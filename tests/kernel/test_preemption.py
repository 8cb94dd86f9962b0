"""Kernels that preempt a probe skip it meanwhile for the other threads of that CPU."""
from harness import workload


def test_no_row_is_made_of_two_calls_when_probes_are_preempted(lab):
    run = lab.record(workload("jostle", 400), "-e", "syscalls,files,ipc,vm", "--stacks", "syscalls")

    def rows(table, which, form, other_form):
        return run.trace.rows(f"select count(*) as seen, total({form} != {other_form}) as mixed from {table} "
                              f"where tid != {run.pid} and {which}")[0]

    tables = [
        rows("syscalls", "name = 'pread64' and stack like '%!call\\__;%' escape '\\'", "result",
             "1 + (stack like '%!call_2;%')"),
        rows("file_io", "op = 'read' and size <= 2", "size", "offset"),
        rows("vm", "protection = 'r--p' and path is null", "size / 4096", "substr(address, -4, 1) + 0"),
    ]
    assert [table["mixed"] for table in tables] == [0, 0, 0]
    assert run.trace.value("select max(sizes) from (select count(distinct size) as sizes from ipc "
                           "where op = 'send' and size <= 2 group by local, remote)") == 1
    assert not run.trace.rows("select * from syscalls where unfinished")
    if not run.trace.rows("select * from lost") and not run.trace.stat("lost_stacks"):
        assert [table["seen"] for table in tables] == [run.facts["calls"]] * 3
