"""The viewer's server: how soon its first graphs come, and what zooming and panning cost."""
import http.client
import json
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mean, median
from urllib.parse import urlsplit

from bench.measure import BUILD, WHOLETRACE, Bench, CannotMeasure
from bench.result import Result

Call = tuple[str, dict[str, object]]

PIXELS = 1400
LANES = 20
CLOSEST_NS = 20_000
SAMPLED: Call = "series", {"source": {"table": "samples"}, "group": ["process"], "measure": "sum(weight_ns)"}
THREAD_LANES: Call = "lanes", {"source": {"table": "switches"}, "graph": "thread_lanes", "limit": LANES}
FIRST_GRAPHS = SAMPLED, THREAD_LANES


class Server:
    def __init__(self, url: str, pid: int) -> None:
        self.url, self.pid = urlsplit(url), pid
        self.connections = [http.client.HTTPConnection(self.url.netloc) for _ in range(6)]
        self.pool = ThreadPoolExecutor(len(self.connections))

    def ask(self, call: Call, connection: int = 0) -> bytes:
        self.connections[connection].request("POST", f"{self.url.path}api/{call[0]}", json.dumps(call[1]).encode())
        response = self.connections[connection].getresponse()
        reply = response.read()
        if response.status != 200:
            raise CannotMeasure(f"{call[0]}: {reply.decode()}")
        return reply

    def draw_ms(self, graphs: Sequence[Call], from_ns: int, to_ns: int) -> float:
        """Asks for the graphs side by side, as the page does."""
        view = {"range": {"from_ns": from_ns, "to_ns": to_ns}, "buckets": PIXELS, "width": PIXELS // 3, "height": 50}
        start = time.perf_counter()
        list(self.pool.map(self.ask, [(name, request | view) for name, request in graphs], range(len(graphs))))
        return (time.perf_counter() - start) * 1e3

    def wait_for_end_ns(self) -> int:
        while json.loads(self.ask(("status", {})))["state"] == "loading":
            pass
        return int(json.loads(self.ask(("catalogue", {})))["range"]["to_ns"])

    def peak_bytes(self) -> int:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) * 1024


@contextmanager
def serving(trace: Path) -> Iterator[Server]:
    with subprocess.Popen([WHOLETRACE, "view", trace, "--no-open"], stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL, text=True) as process:
        try:
            assert process.stdout
            yield Server(process.stdout.readline().strip(), process.pid)
        finally:
            process.terminate()


def zoom_ms(server: Server, graphs: Sequence[Call], end_ns: int) -> list[float]:
    """Halves the range down to single events. Each level's figure is the median of five pans across the trace."""
    widths = [end_ns >> level for level in range(64) if end_ns >> level >= CLOSEST_NS]
    starts = [[(end_ns - width) * pan // 6 for pan in range(1, 6)] for width in widths]
    return [median(server.draw_ms(graphs, start, start + width) for start in pans)
            for width, pans in zip(widths, starts)]


def look_at_everything(server: Server, end_ns: int) -> None:
    server.ask(("overview", {}))
    for table in json.loads(server.ask(("catalogue", {})))["tables"]:
        for graph in table["graphs"]:
            request = {"source": {"table": table["name"]}, "graph": graph["name"], "limit": LANES, **graph}
            name = {"spans": "lanes", "scatter": "scatter"}.get(graph["kind"], "series")
            zoom_ms(server, [(name, request)], end_ns)
        preset = table["presets"][0]
        for level in range(8):
            selection = {"table": table["name"], "range": {"from_ns": 0, "to_ns": end_ns >> level}}
            pivot = {"from": selection, "group": [{"column": name} for name in preset["group"]], "show": preset["show"]}
            server.ask(("children", {"pivot": pivot, "limit": 100}))


@dataclass(frozen=True)
class Visit:
    first_ms: float
    zooms_ms: list[float]
    peak_bytes: int


def visit(trace: Path, everything: bool = False) -> Visit:
    start = time.perf_counter()
    with serving(trace) as server:
        end_ns = server.wait_for_end_ns()
        server.draw_ms(FIRST_GRAPHS, 0, end_ns)
        first_ms = (time.perf_counter() - start) * 1e3
        zooms_ms = zoom_ms(server, FIRST_GRAPHS, end_ns)
        if everything:
            look_at_everything(server, end_ns)
        return Visit(first_ms, zooms_ms, server.peak_bytes())


def simulate(bench: Bench, event_count: int) -> Path:
    path = bench.folder / f"{event_count}.wtr"
    with path.open("wb") as file:
        subprocess.run([BUILD / "tests/simulate", str(event_count), "100", "5000", "8"], stdout=file, check=True)
    return path


def zoom_result(title: str, summary: Callable[[list[float]], float], *visits: list[Visit]) -> Result:
    large_ms, small_ms = (median(summary(each.zooms_ms) for each in rounds) for rounds in visits)
    return Result(title, f"{large_ms:.2f} ms", f"{small_ms:.2f} ms", "100,000", f"{large_ms / small_ms:.1f}x", "< 2x",
                  large_ms <= 2 * small_ms)


def viewer(bench: Bench) -> Iterator[Result]:
    traces = [simulate(bench, bench.size(count)) for count in (10_000_000, 100_000)]
    large, small = bench.interleave(*(partial(visit, trace) for trace in traces))
    large_ms, small_ms = (median(each.first_ms for each in visits) for visits in (large, small))
    yield Result("First graphs of 10 M events", f"{large_ms:,.0f} ms", f"{small_ms:,.0f} ms", "100,000", "", "1 s",
                 large_ms <= 1000)
    yield zoom_result("Zoom and pan, mean of all levels", mean, large, small)
    yield zoom_result("Zoom and pan, slowest level", max, large, small)
    traces.append(simulate(bench, bench.size(100_000_000)))
    huge = visit(traces[-1], everything=True)
    for trace in traces:
        trace.unlink()
    yield Result("100 M events, every graph and table", f"{huge.peak_bytes / 1e9:.2f} GB", "", "", "", "4 GB",
                 huge.peak_bytes < 4e9,
                 [f"first graphs in {huge.first_ms:,.0f} ms; the slowest zoom takes {max(huge.zooms_ms):.1f} ms"])
