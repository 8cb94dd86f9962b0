"""Each report gives the rows that the trace in conftest.py was written to have."""
from xml.etree import ElementTree

MS = 1_000_000
SVG = "{http://www.w3.org/2000/svg}"


def test_cpu_by_function(server):
    assert server.lines("report", "cpu", "--limit", 3) == [
        "   self  self %    total  total %  function   module",
        "60.0 ms   60.0%  60.0 ms    60.0%  high       server",
        "25.0 ms   25.0%  35.0 ms    35.0%  low        server",
        "15.0 ms   15.0%  15.0 ms    15.0%  sys_write  kernel",
        "3 more rows: --limit all shows every row.",
    ]
    assert server.json("report", "cpu", "--sort", "total")[0] == {
        "self_ns": 0, "self_percent": 0, "total_ns": 85 * MS, "total_percent": 85, "module": "server",
        "function": "main"}


def test_cpu_by_others(server):
    def by(grouping, columns):
        return server.rows(f"{columns} cpu_ns percent samples", "report", "cpu", "--by", grouping)

    assert by("process", "process pid") == [("server", 10, 85 * MS, 85, 3), ("client", 20, 15 * MS, 15, 1)]
    assert by(" Thread ", "tid") == [(10, 85 * MS, 85, 3), (20, 15 * MS, 15, 1)]
    assert by("module", "module") == [("server", 85 * MS, 85, 3), ("kernel", 15 * MS, 15, 1)]


def test_cpu_by_line(make_trace):
    trace = make_trace("""
        binary kind=elf name=app
        naming binary=1 detail=lines
        frame binary=1 address=0x10
        frame binary=1 address=0x20
        symbol frame=1 function=f file=f.c line=7
        symbol frame=2 function=f file=f.c line=9
        stack frame=1
        stack frame=2
        sample 1 weight_ns=10 stack=2
        sample 2 weight_ns=30 stack=3
        checkpoint 3""")
    assert trace.rows("function file line cpu_ns", "report", "cpu", "--by", "line") == [
        ("f", "f.c", 9, 30), ("f", "f.c", 7, 10)]


def test_call_trees(server):
    assert server.lines("report", "cpu", "--tree", "--process", "SERVER") == [
        "  total  total %     self  function  module",
        "85.0 ms   100.0%        0  server    -",
        "85.0 ms   100.0%        0  └ main    server",
        "50.0 ms    58.8%  50.0 ms    ├ high  server",
        "35.0 ms    41.2%  25.0 ms    └ low   server",
        "10.0 ms    11.8%  10.0 ms      high  server",
    ]
    assert server.rows("id parent_id function total_ns", "report", "cpu", "--inverted", "--pid", 10) == [
        (1, None, "high", 60 * MS), (2, 1, "main", 50 * MS), (3, 1, "low", 10 * MS), (4, 3, "main", 10 * MS),
        (5, None, "low", 25 * MS), (6, 5, "main", 25 * MS)]


def test_callers_and_callees(server):
    assert server.rows("relation function cpu_ns", "report", "cpu", "--function", "low") == [
        ("caller", "main", 35 * MS), ("total", "low", 35 * MS), ("self", "low", 25 * MS), ("callee", "high", 10 * MS)]
    assert server.rows("depth function", "report", "cpu", "--function", "server!high", "--inverted") == [
        (0, "high"), (1, "main"), (1, "low"), (2, "main")]


def test_filters_combine(server):
    def total(*filters):
        return sum(row["self_ns"] for row in server.json("report", "cpu", *filters)) // MS

    assert total("--pid", "10, 20") == 100
    assert total("--tid", 20) == 15
    assert total("--pid", 10, "--where", "function = 'low' or pid = 20 -- a comment") == 25
    assert total("--range", "100ms..700ms") == 25
    assert total("--range", "..0.1") == 50
    assert total("--range", "900 ms..") == 25


def test_waits_by_thread(server):
    assert server.rows("tid wait_ns ready_ns run_ns", "report", "waits") == [
        (30, 1000 * MS, 0, 0), (10, 300 * MS, 50 * MS, 650 * MS), (11, 200 * MS, 100 * MS, 700 * MS),
        (20, 0, 150 * MS, 650 * MS)]
    assert server.rows("wait_ns ready_ns run_ns", "report", "waits", "--tid", 10, "--range", "0.3s..0.5s") == [
        (100 * MS, 50 * MS, 50 * MS)]
    assert server.rows("tid", "report", "waits", "--sort", "ready_ns", "--limit", 1) == [(20,)]


def test_waits_by_waker_fold_plumbing_in_text_only(server):
    assert server.lines("report", "waits", "--by", "waker", "--tid", 10) == [
        "  wait  percent  count  longest  state     process  thread",
        "300 ms   100.0%      1   300 ms  sleeping  server   server",
        "         in  lock ← draw ← main",
        "     kernel  futex_wait",
        "   woken by  server, thread saver (tid 11)",
        "       from  unlock ← save",
        "     kernel  futex_wake",
        "",
    ]
    lock, nap = server.json("report", "waits", "--by", "waker", "--pid", 10)
    assert lock["stack"].endswith(";kernel!futex_wait;kernel!schedule;kernel!__schedule")
    assert lock["waker_stack"].startswith("server!save;libc.so.6!unlock;kernel!entry_SYSCALL_64;")
    assert (nap["waker_kind"], nap["waker_process"], nap["wait_ns"], nap["percent"]) == ("timer", None, 200 * MS, 40)


def test_sleepers_give_way_only_when_rows_are_short(make_trace, server):
    sleepers = "".join(
        f"thread process=1 tid={tid} name=sleeper origin=existing\nthread_state thread={tid} state=sleeping\n"
        for tid in range(3, 43))
    trace = make_trace(f"""
        process pid=2 name=app origin=existing
        thread process=1 tid=2 name=busy origin=existing
        thread_state thread=2 state=running
        {sleepers}
        switch 900ms prev=2 next=1 state=sleeping
        checkpoint 1s""")
    text = trace.text("report", "waits")
    assert "busy" in text and "sleeper" not in text and "40 more rows" in text
    assert trace.text("report", "waits", "--limit", "all").count("sleeper") == 40
    assert len(trace.csv("report", "waits")) == 41
    assert "pause ← main" in server.text("report", "waits", "--by", "stack")


def test_processes(server):
    assert server.rows("process cpu_ns exit_code", "report", "processes") == [
        ("server", 1350 * MS, None), ("client", 650 * MS, 3), ("daemon", 0, None)]
    assert server.rows("pid depth", "report", "processes", "--tree") == [(10, 0), (20, 1), (30, 0)]


def test_process_tree_hides_the_moment_before_exec(make_trace):
    trace = make_trace("""
        process pid=1 name=make origin=existing
        process 1ms pid=2 name=make origin=fork creator=1
        process_end 2ms process=2
        process 2ms pid=2 name=cc origin=exec creator=2 command_line="cc a.c"
        process_end 5ms process=3 signal=11
        checkpoint 6ms""")
    assert trace.lines("report", "processes", "--tree") == [
        "process  pid  cpu  elapsed  exit     command line",
        "make       1    -        -  -        -",
        "└ cc       2    -  3.00 ms  SIGSEGV  cc a.c",
    ]
    assert trace.rows("process depth", "report", "processes", "--tree") == [("make", 0), ("make", 1), ("cc", 2)]
    assert trace.rows("elapsed_ns", "report", "processes", "--sort", "elapsed_ns") == [(3 * MS,), (MS,), (None,)]
    assert trace.rows("pid", "report", "processes", "--sort", "pid desc") == [(2,), (2,), (1,)]


def test_summary_is_about_the_command(server):
    lines = server.lines("report", COLUMNS="80")
    text = "\n".join(lines)
    assert lines[0] == "server --port 1"
    assert "daemon" not in text and len(lines) <= 32
    assert text.index("draw → lock") < text.index("woken by saver in save → unlock") < text.index("save → usleep")
    assert f"wholetrace report {server.path} cpu --function high" in text
    assert [row for row in server.rows("section name value", "report") if row[0] != "stat"] == [
        ("process", "server", 85 * MS), ("process", "client", 15 * MS), ("function", "high", 60 * MS),
        ("function", "low", 25 * MS), ("function", "sys_write", 15 * MS), ("wait", "draw → lock", 300 * MS),
        ("wait", "save → usleep", 200 * MS)]


ONE_THREAD = "process pid=2 name=app origin=existing\nthread process=1 tid=2 origin=existing\n"


def test_summary_shows_the_last_marks_as_text(make_trace):
    marks = "".join(f'mark {second}s text="note {second}\\x1b[2J"\n' for second in range(1, 6))
    lines = make_trace(ONE_THREAD + marks + "checkpoint 6s").lines("report")
    assert lines[2:6] == [rf"Mark at {second}.000 s: note {second}\x1b[2J" for second in (3, 4, 5)] + [""]


def test_summary_says_how_to_get_missing_names(make_trace, server):
    trace = make_trace(ONE_THREAD + "sample 1ms thread=2 weight_ns=9ms stack=app!app+0x10\ncheckpoint 10ms")
    assert "give --symbols the debug files" in trace.text("report") and "cpu --by module" in trace.text("report")
    assert "--symbols" not in server.text("report")


def test_summary_of_one_source_leads_to_its_report(make_trace):
    trace = make_trace(ONE_THREAD + "fact name=sources value=hard-faults\nfault 4ms duration_ns=2ms thread=2 hard=1")
    lines = trace.lines("report", COLUMNS="500")
    assert "CPU: not recorded; it needs the source 'samples' or 'switches'" in lines
    assert lines[-2:] == ["Next", f"  wholetrace report {trace.path} faults"]


def test_a_stripped_library_gives_way_to_its_exported_function(make_trace):
    inner = ";".join(f"db.so!db.so+0x{number}" for number in range(1, 9))
    trace = make_trace(ONE_THREAD + f"""thread_state cpu=0 thread=2 state=running
        switch 1ms cpu=0 prev=2 next=1 state=sleeping stack=app!main;db.so!query;{inner};libc.so.6!read
        checkpoint 1s""")
    assert "read ← db.so+0x8 ← … ← query ← main" in trace.text("report", "waits", "--by", "stack", COLUMNS="80")
    assert "db.so+0x4" in trace.text("report", "waits", "--by", "stack")


def test_summary_counts_the_commands_other_activity(make_trace):
    request = "is_request=1 issued=1 queue_ns=0 disk=a op=read"
    trace = make_trace(f"""
        fact name=scope value=machine
        fact name=command_pid value=2
        process pid=2 name=app origin=exec
        process pid=3 name=other origin=existing
        thread process=1 tid=2 origin=existing
        thread process=2 tid=3 origin=existing
        disk_io 10ms duration_ns=4ms {request} thread=2 size=4096
        disk_io 10ms duration_ns=4ms {request} thread=2 size=4096 merged=1
        disk_io 20ms duration_ns=1ms {request} thread=2 size=8192
        disk_io 30ms duration_ns=9ms {request} thread=3 size=512
        fault 40ms duration_ns=2ms thread=2 hard=1
        checkpoint 1s lost_stacks=7""")
    lines = [" ".join(line.split()) for line in trace.lines("report")]
    assert lines[1].endswith("none lost, 7 without their stack")
    start = lines.index("Other activity") + 2
    assert lines[start:start + 3] == [
        "9.00 ms 2 16.0 KiB 4.00 ms disk reads disk", "2.00 ms 1 - 2.00 ms page faults faults", ""]


def test_summary_of_a_machine_leaves_out_idlers_and_puts_joins_last(make_trace):
    threads = "".join(
        f"process pid={pid} name={name} origin=existing\nthread process={pid - 1} tid={pid} origin=existing\n"
        f"thread_state cpu={pid} thread={pid} state=running\n"
        for pid, name in enumerate(["daemon", "kworker", "shell", "db", "wholetrace"], 2))
    trace = make_trace(f"""
        {threads}
        switch 1us cpu=2 prev=2 next=1 state=sleeping stack=daemon!main;libc.so.6!poll
        switch 50ms cpu=3 prev=3 next=1 state=idle stack=kernel!worker_thread
        switch 50ms cpu=4 prev=4 next=1 state=sleeping stack=sh!main;libc.so.6!wait4
        switch 60ms cpu=6 prev=6 next=1 state=sleeping stack=wholetrace!main;libc.so.6!ppoll
        switch 800ms cpu=5 prev=5 next=1 state=blocked stack=db!commit;libc.so.6!fsync
        wakeup 900ms wakee=4 context=irq
        wakeup 900ms wakee=5 context=irq
        switch 900ms cpu=4 prev=1 next=4
        switch 900ms cpu=5 prev=1 next=5
        checkpoint 1s""")
    assert [row["name"] for row in trace.json("report") if row["section"] == "wait"] == [
        "commit → fsync", "main → wait4"]


def test_summary_puts_idle_workers_last_and_names_what_has_a_name(make_trace):
    trace = make_trace("""
        fact name=scope value=command
        process pid=2 name=app origin=existing
        thread process=1 tid=2 name=main origin=existing
        thread process=1 tid=3 name=worker origin=existing
        thread_state cpu=0 thread=2 state=running
        thread_state cpu=1 thread=3 state=running
        switch 1ms cpu=1 prev=3 next=1 state=sleeping stack=app!work;libc.so.6!cond_wait
        switch 100ms cpu=0 prev=2 next=1 state=sleeping stack=app!load;app!app+0x40;libc.so.6!fread;libc.so.6!read
        wakeup 200ms wakee=2 context=irq
        switch 200ms cpu=0 prev=1 next=2
        wakeup 900ms wakee=3 thread=2 context=thread stack=app!exit;kernel!zap_other_threads;kernel!try_to_wake_up
        switch 900ms cpu=1 prev=1 next=3
        checkpoint 1s""")
    assert [row["name"] for row in trace.json("report") if row["section"] == "wait"] == [
        "load → … → fread", "work → cond_wait"]


def test_summary_asks_for_switches_only_if_they_were_not_chosen(make_trace):
    assert "need the source" in make_trace("fact name=sources value=samples").text("report")
    assert "need the source" not in make_trace("fact name=sources value=switches").text("report")


def test_stats(server):
    facts = dict(server.rows("name value", "report", "stats"))
    assert (facts["duration_ns"], facts["events"], facts["lost_events"]) == (1000 * MS, 23, 0)
    assert ["duration_ns", "1.00", "s"] in [line.split() for line in server.lines("report", "stats")]


def test_folded_stacks(server):
    assert server.lines("report", "flame", "--folded") == [
        "server;server!main;server!high 50000000",
        "server;server!main;server!low 25000000",
        "client;client!main;libc.so.6!write;kernel!sys_write 15000000",
        "server;server!main;server!low;server!high 10000000",
    ]
    assert server.rows("weight_ns", "report", "flame", "--waits") == [(1000 * MS,), (300 * MS,), (200 * MS,)]


def test_flame_graph_boxes(server):
    svg = ElementTree.fromstring(server.text("report", "flame"))
    boxes = [(box.find(f"{SVG}text").text, *(box.find(f"{SVG}rect").get(key) for key in ("x", "width", "y")))
             for box in svg.iterfind(f".//{SVG}g[@data-box]")]
    assert [(name, float(x[:-1]), float(width[:-1]), int(y) // 19) for name, x, width, y in boxes] == [
        ("all", 0, 100, 0), ("server", 0, 85, 1), ("main", 0, 85, 2), ("high", 0, 50, 3), ("low", 50, 35, 3),
        ("high", 50, 10, 4), ("client", 85, 15, 1), ("main", 85, 15, 2), ("write", 85, 15, 3), ("sys_write", 85, 15, 4)]
    assert not any("href" in key or key == "src" for node in svg.iter() for key in node.attrib)


def test_readings_in_their_own_units_are_aligned_as_figures(make_trace):
    trace = make_trace("counter 0 name=memory.dirty value=0 unit=bytes\n"
                       "counter 0 name=memory.free value=104857600 unit=bytes\ncheckpoint 1s")
    assert len({len(line) for line in trace.lines("report", "memory", "--by", "kind")}) == 1


def test_unreported_switches_are_mentioned_only_where_waits_are_read(make_trace):
    trace = make_trace(ONE_THREAD + "fact name=unreported_switches value=3\nsample 1ms thread=2 weight_ns=1ms\n"
                       "switch 2ms cpu=0 prev=2 next=1 state=sleeping\ncheckpoint 1s")
    assert trace.run("report", "waits").stderr.count("did not report 3 context switches") == 1
    assert trace.run("report", "cpu").stderr == ""


def test_narrow_reports_give_up_figures_before_names(make_trace):
    request = "is_request=1 issued=1 queue_ns=0"
    trace = make_trace(f"""
        process pid=10 name=postgres origin=existing
        thread process=1 tid=10 origin=existing
        disk_io 20ms duration_ns=10ms {request} thread=2 op=write size=4096 path=/srv/db/15/main/base/16384
        checkpoint 1s""")
    heading, row, note = trace.lines("report", "disk", COLUMNS="70")
    assert heading.split() == ["busy", "requests", "size", "op", "process", "path"]
    assert row.endswith("/15/main/base/16384") and len(row) <= 70
    assert note.startswith("No room for sequential %, median, p99:")
    assert "p99" in trace.lines("report", "disk", COLUMNS="120")[0]


def test_a_summary_of_chosen_processes(server):
    for choice in ["--process", "client"], ["--pid", "20"]:
        rows = server.rows("section name value", "report", *choice)
        assert [row for row in rows if row[0] in ("process", "function", "wait")] == [
            ("process", "client", 15 * MS), ("function", "sys_write", 15 * MS)]
        assert ("other_process", "server", 85 * MS) in rows
        assert server.lines("report", *choice)[-1].endswith("flame -o flame.svg " + " ".join(choice))
    assert server.lines("report", "--process", "server")[-1].endswith(" waits --by waker --process server")


def test_empty_reports_say_why(make_trace):
    trace = make_trace("fact name=sources value=disk\ncheckpoint 1s")
    assert trace.text("report", "cpu", "--tree").endswith("record with -e samples.\n")
    assert trace.text("report", "waits").endswith("record with -e switches.\n")
    assert trace.json("report", "cpu") == []


def test_the_name_of_the_output_chooses_the_format(server, tmp_path):
    for name, options, expected in (("a.CSV", [], "csv"), ("a.json", [], "json"), ("a.txt", [], "text"),
                                    ("b.csv", ["--format", "text"], "text")):
        server.run("report", "cpu", "-o", tmp_path / name, *options)
        assert (tmp_path / name).read_text() == server.text("report", "cpu", "--format", expected)


def test_perfs_commands_lead_to_ours(server):
    assert "'record -d 5s'" in server.error("top") and "'report FILE dump'" in server.error("script")


def test_help_fits_the_terminal(server):
    whole, narrow = server.text("report", "--help"), server.text("report", "--help", COLUMNS="80")
    assert whole.split() == narrow.split()
    assert max(map(len, narrow.splitlines())) <= 80 < max(map(len, whole.splitlines()))


def test_a_cut_stack_ends_in_one_ellipsis(make_trace):
    stack = ";".join(f"app!f{n};app!app+0x{n}1;app!app+0x{n}2;app!app+0x{n}3" for n in range(20))
    trace = make_trace(f"event 1ms provider=app name=e stack={stack}\n")
    for width in range(60, 90, 5):
        text = trace.text("report", "events", "--by", "stack", COLUMNS=str(width))
        assert "…\n\n" in text and "… ← …" not in text
