"""The viewer's server: its guards, its answers beside the commands', and how it copes with bad or slow queries."""
import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

BUILD = Path(os.environ.get("WHOLETRACE_BUILD", "build")).resolve()
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


class Viewer:
    def __init__(self, process):
        self.process = process
        url = urlsplit(process.stdout.readline().strip())
        self.host, self.port, self.root = url.hostname, url.port, url.path

    def send(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection(self.host, self.port, timeout=60)
        connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
        return connection

    def fetch(self, *arguments, **headers):
        connection = self.send(*arguments, **headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def call(self, name, status=200, /, **request):
        response = self.fetch("POST", f"{self.root}api/{name}", json.dumps(request))
        assert response.status == status, response.text
        return json.loads(response.text) if response.getheader("Content-Type") == "application/json" else response.text

    def children(self, pivot, path=()):
        return self.call("children", pivot=pivot, path=list(path), offset=0, limit=1000)

    def running_threads(self):
        tasks = Path(f"/proc/{self.process.pid}/task")
        try:
            return sum((task / "stat").read_text().rsplit(") ", 1)[1][0] == "R" for task in tasks.iterdir())
        except OSError:
            return self.running_threads()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def serving(trace, *options, status=0, **variables):
    env = {key: value for key, value in os.environ.items() if key != "DEBUGINFOD_URLS"} | variables
    with subprocess.Popen(trace.command("view", "--no-open", *options), stdout=subprocess.PIPE, text=True,
                          env=env) as process:
        try:
            viewer = Viewer(process)
            wait_until(lambda: viewer.call("status")["state"] != "loading")
            yield viewer
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == status
        finally:
            process.kill()


@pytest.fixture(scope="module")
def viewer(server):
    with serving(server) as running:
        yield running


@pytest.fixture(scope="module")
def busy(tmp_path_factory, trace_at):
    path = tmp_path_factory.mktemp("busy") / "t.wtr"
    with path.open("wb") as file:
        subprocess.run([BUILD / "tests/simulate", "40000", "24", "300", "8"], stdout=file, check=True)
    with serving(trace_at(path)) as running:
        yield trace_at(path), running


def pivot_of(table, group, show, **selection):
    return {"from": {"table": table, **selection}, "show": show.split(),
            "group": [{"column": column} if isinstance(column, str) else column for column in group]}


def labels(page):
    return [(row["label"], *row["values"]) for row in page["rows"]]


def test_the_page_is_served_with_a_strict_policy(viewer):
    assert viewer.host == "127.0.0.1" and len(viewer.root) == 34
    page = viewer.fetch("GET", viewer.root)
    assert page.status == 200 and "app.js" in page.text
    policy = page.getheader("Content-Security-Policy")
    allowed = {name: set(sources) for name, *sources in map(str.split, policy.split(";"))}
    assert {name for name in allowed if allowed[name] == {"'none'"}} >= {
        "default-src", "base-uri", "form-action", "frame-ancestors"}
    assert allowed["script-src"] == {"'self'"}
    assert set().union(*allowed.values()) <= {"'none'", "'self'", "data:", "blob:"}
    assert viewer.fetch("GET", viewer.root + "app.js").getheader("X-Content-Type-Options") == "nosniff"


def test_it_listens_on_loopback_only(viewer):
    listening = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines()[1:]
                 if line.split()[3] == "0A" and line.split()[1].endswith(f":{viewer.port:04X}")]
    assert listening == [f"0100007F:{viewer.port:04X}"]


def test_the_token_is_needed(viewer, server):
    with serving(server) as other:
        assert viewer.fetch("GET", other.root).status == 403
    wrong = viewer.root[:-2] + ("1/" if viewer.root[-2] == "0" else "0/")
    for root in "/", wrong, viewer.root[:17], viewer.root[:-1], "/." + viewer.root:
        assert viewer.fetch("GET", root).status == 403
        assert viewer.fetch("POST", root + "api/catalogue", "{}").status == 403


@pytest.mark.parametrize("headers", [
    {"Host": "rebound.example"}, {"Host": "127.0.0.1.example"}, {"Host": "localhost:80@example"}, {"Host": ""},
    {"Origin": "http://other.example"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"},
])
def test_other_sites_are_refused(viewer, headers):
    assert viewer.fetch("POST", viewer.root + "api/catalogue", "{}", **headers).status == 403


def test_a_tunnel_may_change_the_port(viewer):
    assert viewer.fetch("POST", viewer.root + "api/status", "{}", Host="localhost:9",
                        Origin="http://localhost:9").status == 200


@pytest.fixture
def desktop(server):
    """A folder that any user can read, with the program, a trace, and an xdg-open that notes its argument."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(BUILD / "wholetrace", folder)
        shutil.copy(server.path, folder)
        (folder / "xdg-open").write_text('#!/bin/sh\necho "$1" > draft && /bin/mv draft opened\n')
        for path in folder, *folder.iterdir():
            path.chmod(0o755)
        yield folder


@contextmanager
def serving_on_desktop(folder, user):
    with subprocess.Popen(["./wholetrace", "view", "t.wtr"], cwd=folder, env={"PATH": str(folder), "DISPLAY": ":9"},
                          user=user, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Viewer(process), process.stderr.readline()
        finally:
            process.kill()


def test_the_browser_gets_an_address_that_only_its_user_can_follow(desktop):
    user = os.geteuid() or 65534
    os.chown(desktop, user, -1)
    with serving_on_desktop(desktop, user) as (viewer, _):
        wait_until((desktop / "opened").exists)
        opened = (desktop / "opened").read_text().strip()
        assert viewer.root.strip("/") not in opened
        follow = "import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1]).url)"
        arrived = subprocess.run([sys.executable, "-c", follow, opened], user=user, env={}, cwd=desktop,
                                 capture_output=True, text=True, check=True).stdout
        assert urlsplit(arrived.strip()).path == viewer.root
        if user != os.geteuid():
            refusal = viewer.fetch("GET", urlsplit(opened).path)
            assert refusal.status == 403 and not refusal.getheader("Location")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_starts_no_browser(desktop):
    with serving_on_desktop(desktop, 0) as (viewer, message):
        assert "open that address" in message and viewer.call("status")
        assert not (desktop / "opened").exists()


def test_only_its_own_paths_and_methods(viewer):
    for path in "../../etc/passwd", "%2e%2e/app.js", "index.html/x":
        assert viewer.fetch("GET", viewer.root + path).status == 404
    assert viewer.fetch("GET", viewer.root + "api/status").status == 405
    assert viewer.fetch("DELETE", viewer.root).status == 405
    viewer.call("nothing", 404)


def test_large_requests_are_refused(viewer):
    assert viewer.fetch("POST", viewer.root + "api/sql", Content_Length=str(1 << 30)).status == 413
    with pytest.raises((ConnectionError, http.client.HTTPException)):
        viewer.fetch("POST", viewer.root + "api/sql", (b" " * 65536 for _ in range(200)))
    assert viewer.call("status")["state"] == "ready"


@pytest.mark.parametrize("body", ["[]", "{", "\0x", "[" * 100_000, '{"a":/*"*/' + "[" * 100_000, '{"query": 5}'],
                         ids=lambda body: repr(body[:12]))
def test_malformed_requests(viewer, body):
    assert viewer.fetch("POST", viewer.root + "api/sql", body).status == 400


@pytest.mark.parametrize("name, request_, message", [
    ("sql", {"query": "select proces from samples"}, "did you mean 'process'?"),
    ("sql", {"query": "attach 'x.db' as x"}, "can only read"),
    ("sql", {"query": "delete from samples"}, "can only read"),
    ("children", {"pivot": pivot_of("sample", [], ""), "limit": 1}, "did you mean 'samples'?"),
    ("children", {"pivot": pivot_of("samples", ["cpu", "cpu"], ""), "limit": 1}, "twice"),
    ("children", {"pivot": pivot_of("samples", [], "sum(stack)"), "limit": 1}, "needs numbers"),
    ("children", {"pivot": pivot_of("samples", [], "", where="cpu =="), "limit": 1}, "in the condition"),
    ("children", {"pivot": pivot_of("samples", [], ""), "path": ["cpu>x"], "limit": 1}, "does not hold stacks"),
    ("series", {"source": {"table": "samples"}, "measure": "p99(weight_ns)", "buckets": 9}, "cannot graph"),
    ("series", {"source": {"table": "stats"}, "measure": "count", "buckets": 9}, "have no time"),
    ("lanes", {"source": {"table": "samples"}, "graph": "cpu", "buckets": 9, "limit": 1}, "no lanes"),
    ("event", {"table": "samples", "event": 4}, "no such row"),
])
def test_a_bad_query_is_a_message(viewer, name, request_, message):
    assert message in viewer.call(name, 400, **request_)["error"]


def test_a_slow_query_holds_up_nothing_and_ends_with_its_connection(viewer):
    slow = [viewer.send("POST", viewer.root + "api/sql", json.dumps({"query": ENDLESS})),
            viewer.send("POST", viewer.root + "api/children",
                        json.dumps({"pivot": pivot_of("samples", [], "", where=f"cpu < ({ENDLESS})"), "limit": 1}))]
    wait_until(lambda: viewer.running_threads() == 2)
    assert viewer.call("series", source={"table": "samples"}, measure="count", buckets=9)["series"]
    assert viewer.children(pivot_of("samples", [], "count"))["child_count"] == 4
    for connection in slow:
        connection.close()
    wait_until(lambda: viewer.running_threads() == 0)


def test_a_greedy_query_fails_by_itself(viewer):
    greedy = "select " + ", ".join(f"length(a{n})" for n in range(6)) + " from (select " + ", ".join(
        f"zeroblob(250000000 + {n}) || '' as a{n}" for n in range(6)) + " limit 1)"
    assert "memory" in viewer.call("sql", 500, query=greedy)["error"]
    assert viewer.call("sql", query="select x'0aff'")["rows"] == [["0aff"]]


def test_ctrl_c_ends_it_during_a_query(server):
    with ExitStack() as connections, serving(server) as viewer:
        connections.callback(viewer.send("POST", viewer.root + "api/sql", json.dumps({"query": ENDLESS})).close)
        wait_until(viewer.running_threads)


def test_usage(server, trace_at):
    assert "--port takes a number" in server.error("view", "--port", 70000)
    assert "No such file" in trace_at("/nowhere.wtr").error("view", status=1)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in server.error("view", "--port", taken.getsockname()[1], status=1)


def test_an_unreadable_trace_is_a_message(tmp_path, trace_at):
    (tmp_path / "t.wtr").write_bytes(b"not a trace" * 10)
    with serving(trace_at(tmp_path / "t.wtr"), status=1) as viewer:
        status = viewer.call("status")
        assert status["state"] == "failed" and "t.wtr" in status["message"]
        assert viewer.call("catalogue", 503)["error"] == status["message"]


def test_a_cut_trace_opens_with_a_warning(busy, tmp_path, trace_at):
    whole = busy[0].path.read_bytes()
    (tmp_path / "t.wtr").write_bytes(whole[:len(whole) * 2 // 3])
    with serving(trace_at(tmp_path / "t.wtr")) as viewer:
        assert "unfinished" in viewer.call("information")["warnings"][0]


def test_every_declared_view_works(viewer):
    for table in viewer.call("catalogue")["tables"]:
        if table["name"] == "critical_path":
            assert table["row_count"] is None
            table["row_count"], elapsed_ns = viewer.call(
                "sql", query="select count(*), sum(duration_ns) from Critical_Path")["rows"][0]
            assert elapsed_ns == 1_000_000_000
        for preset in table["presets"]:
            pivot = pivot_of(table["name"], preset["group"], " ".join(preset["show"]), where=preset["where"])
            assert sum(row["count"] for row in viewer.children(pivot)["rows"]) == table["row_count"]
            if preset["graphed"]:
                viewer.call("series", source=pivot["from"], measure=preset["graphed"], buckets=9)
        for graph in table["graphs"]:
            name = {"spans": "lanes", "scatter": "scatter"}.get(graph["kind"], "series")
            reply = viewer.call(name, source={"table": table["name"], "where": graph["where"]}, graph=graph["name"],
                                group=graph["group"], measure=graph["measure"], buckets=50, limit=9, width=9, height=9)
            assert bool(reply.get("lanes") or reply.get("series")) == bool(table["row_count"])
            assert graph["preset"] < len(table["presets"])


def test_it_opens_on_the_answer(viewer):
    overview = viewer.call("overview")
    assert overview["busy"][0] == {"process": "server", "cpu_ns": 85_000_000, "function": "high",
                                   "path": ["process=server"]}
    waits = pivot_of("switches", ["process", "thread", "stack"], "wait_ns")
    trail = viewer.call("hottest", pivot=waits, path=overview["wait_paths"][0], limit=10)
    assert labels(trail["levels"][-1]["page"]) == [("kernel!__schedule", 300_000_000)]


def test_call_trees(viewer):
    def tree(*path, **shape):
        return labels(viewer.children(pivot_of("samples", [{"column": "stack", **shape}], "weight_ns"), path))

    assert tree() == [("server!main", 85e6), ("client!main", 15e6)]
    assert tree("stack>server!main", "stack>server!low") == [("[self]", 25e6), ("server!high", 10e6)]
    assert tree("stack<server!high", shape="inverted") == [("server!main", 50e6), ("server!low", 10e6)]
    assert tree(shape="callees", function="server!low") == [("server!low", 35e6)]
    assert tree("stack]server!low", shape="callers", function="server!low") == [("server!main", 35e6)]
    assert tree("process=server") == tree("stack>server!nothing") == []


def test_search_finds_rows_that_reveal_opens(viewer):
    pivot = pivot_of("samples", ["stack", "cpu"], "weight_ns")
    assert viewer.call("find", pivot=pivot, text="HIGH")["paths"] == [
        ["stack>server!main", "stack>server!high"], ["stack>server!main", "stack>server!low", "stack>server!high"]]
    low = ["stack>server!main", "stack>server!low"]
    assert viewer.call("reveal", pivot=pivot, path=[*low, "cpu=0"], limit=1)["path"] == [*low, "stack.", "cpu=0"]
    assert viewer.call("reveal", pivot=pivot, path=[*low, "cpu=7"], limit=1)["path"] == [*low, "stack."]


def test_flame(viewer):
    flame = viewer.call("flame", **{"from": {"table": "samples"}}, stack={"column": "stack"}, weight="weight_ns",
                        group="process", finest=8, search="high")
    boxes = flame["boxes"]
    assert [(flame["labels"][label], total // 10**6) for label, total in zip(boxes["label"], boxes["total"])] == [
        ("all", 100), ("server", 85), ("server!main", 85), ("server!high", 50), ("server!low", 35), ("client", 15),
        ("client!main", 15), ("libc.so.6!write", 15), ("kernel!sys_write", 15)]
    assert flame["matched"] == 60e6 and flame["kinds"][-1] == "kernel" and flame["top_steps"]["5"] == "process=client"


def test_lanes_show_the_waker(viewer):
    request = {"source": {"table": "switches"}, "graph": "thread_lanes"}
    reply = viewer.call("lanes", **request, buckets=500, limit=10)
    names = [lane["keys"][1] for lane in reply["lanes"]]
    assert [(names[arrow["from"]], names[arrow["to"]], arrow["time_ns"]) for arrow in reply["arrows"]] == [
        ("saver", "server", 400e6)]
    event = viewer.call("pick", **request, search="SAV", lane=0, time_ns=600e6, slack_ns=0)
    values = {column["name"]: value for column, value in zip(event["columns"], event["values"])}
    assert (values["wait_ns"], values["waker_kind"]) == (200e6, "timer")


def test_marks_and_odd_names(make_trace):
    trace = make_trace('mark 1ms text="</script>\\n\\xff%41"\nmark 2ms text="%"\nmark 3ms\ncheckpoint 1s')
    with serving(trace) as viewer:
        lanes = viewer.call("lanes", source={"table": "marks"}, graph="marks", buckets=100, limit=1)
        assert lanes["labels"] == ["</script>\n\\xff%41", "%"] and lanes["lanes"][0]["spans"]["label"] == [0, 1, -1]
        pivot = pivot_of("marks", ["text"], "time_ns")
        for row in viewer.children(pivot)["rows"]:
            assert [event["values"] for event in viewer.children(pivot, [row["step"]])["rows"]] == [row["values"]]


def test_sql_keeps_digits_and_counts_rows(viewer):
    reply = viewer.call("sql", query="select 9007199254740993, 9007199254740991, cpu from samples", limit=1)
    assert reply["rows"] == [[{"big": "9007199254740993"}, 9007199254740991, 0]] and reply["row_count"] == 4


def test_figures_equal_those_of_table(busy):
    trace, viewer = busy
    show = "sum(run_ns) sum(wait_ns) avg(ready_ns) p99(wait_ns) max(run_ns) distinct(cpu) count"
    pivot = pivot_of("switches", ["process", "cpu"], show, where="state <> 'blocked'",
                     range={"from_ns": 12_345_678, "to_ns": 45_678_901})
    options = ["table", "switches", "--group", "process,cpu", "--show", show.replace(" ", ","), "--where",
               "state <> 'blocked'", "--range", "12345678ns..45678901ns"]
    shown = [(process["label"], *cpu) for process in viewer.children(pivot)["rows"]
             for cpu in labels(viewer.children(pivot, [process["step"]]))]
    assert len(shown) > 40 and set(shown) == set(trace.rows("process cpu " + show, *options))
    assert viewer.call("csv", pivot=pivot) == trace.text(*options, "--format", "csv")


def test_graphs_equal_table(busy):
    trace, viewer = busy
    reply = viewer.call("series", source={"table": "switches"}, group=["process"], measure="sum(run_ns)", buckets=100,
                        range={"from_ns": 10**7, "to_ns": 3 * 10**7})
    covered = f"{reply['from_ns']}ns..{reply['from_ns'] + reply['count'] * reply['step_ns']}ns"
    assert [(*series["keys"], sum(series["values"])) for series in reply["series"]] == trace.rows(
        "process run_ns", "table", "switches", "--group", "process", "--show", "run_ns", "--range", covered)


def test_a_range_on_the_command_line_bounds_every_query(busy):
    trace, _ = busy
    with serving(trace, "--range", "10ms..20ms") as viewer:
        assert viewer.call("catalogue")["range"] == {"from_ns": 10e6, "to_ns": 20e6}
        assert [tuple(viewer.children(pivot_of("switches", [], "run_ns count"))["total"])] == trace.rows(
            "run_ns count", "table", "switches", "--show", "run_ns,count", "--range", "10ms..20ms")


def test_the_startup_view_outlasts_the_server(server, tmp_path):
    with serving(server, XDG_CONFIG_HOME=str(tmp_path / "new")) as viewer:
        assert viewer.call("startup_view") == {"view": None}
        viewer.call("save_startup_view", view='{"tab": "é\\n"}')
    with serving(server, XDG_CONFIG_HOME=str(tmp_path / "new")) as viewer:
        assert viewer.call("startup_view") == {"view": '{"tab": "é\\n"}'}
        viewer.call("save_startup_view", view=None)
        assert viewer.call("startup_view") == {"view": None}


def source_shown(make_trace, folder, named, *options, built_as=None, build_id="ab" * 20):
    """Builds a program whose debug information names one file, and asks for the file that its trace names."""
    (folder / "main.c").write_text(f'#line 1 "{built_as or named}"\nint main(void) {{ return 0; }}\n')
    subprocess.run(["gcc", "-g", f"-Wl,--build-id=0x{'ab' * 20}", "main.c", "-o", "app"], cwd=folder, check=True)
    symbols = subprocess.run(["nm", folder / "app"], capture_output=True, text=True, check=True).stdout
    address = next(line.split()[0] for line in symbols.splitlines() if line.endswith(" main"))
    trace = make_trace(f"""
        binary kind=elf name=app path="{folder}/app" build_id={build_id}
        naming binary=1 detail=lines
        frame binary=1 address=0x{address}
        symbol frame=1 function=main file="{named}" line=1
        stack frame=1
        sample 1ms weight_ns=1ms stack=2
        checkpoint 1s""")
    with serving(trace, *options) as viewer:
        file, = viewer.call("source", **{"from": {"table": "samples"}}, stack="stack", function="app!main")["files"]
    assert file["lines"] == [{"line": 1, "self": 1, "total": 1, "count": 1}]
    assert (file["text"] is None) == bool(file["why_no_text"])
    return file["text"]


def test_source_needs_the_build_to_name_it(make_trace, tmp_path):
    real = tmp_path / "real.c"
    real.write_text("one\ntwo\n")
    assert source_shown(make_trace, tmp_path, real) == ["one", "two"]
    assert source_shown(make_trace, tmp_path, real, built_as="other.c") is None
    assert source_shown(make_trace, tmp_path, real, build_id="cd" * 20) is None


def test_source_under_a_folder(make_trace, tmp_path):
    (tmp_path / "tree/lib").mkdir(parents=True)
    (tmp_path / "tree/lib/a.c").write_text("inside\n")
    (tmp_path / "b.c").write_text("outside\n")
    for named, text in ("/built/elsewhere/lib/a.c", ["inside"]), ("../b.c", None), (tmp_path / "b.c", None):
        assert source_shown(make_trace, tmp_path, named, "--source", tmp_path / "tree", built_as="x.c") == text


@pytest.mark.parametrize("name", ["id_rsa", "link.c", "pipe.c", "binary.c"])
def test_a_planted_program_cannot_name_other_files(make_trace, tmp_path, name):
    (tmp_path / "id_rsa").write_text("secret\n")
    (tmp_path / "link.c").symlink_to("id_rsa")
    (tmp_path / "binary.c").write_bytes(b"a\0b")
    os.mkfifo(tmp_path / "pipe.c")
    assert source_shown(make_trace, tmp_path, tmp_path / name) is None
    assert source_shown(make_trace, tmp_path, name, "--source", tmp_path) is None
