"""Grouping rows that are already in memory."""
import re
from collections.abc import Iterator
from statistics import median

from bench.measure import BUILD, Bench, CannotMeasure, require, run
from bench.result import Result, times_less

RUNS_PER_ROUND = 21
QUERY = "select pid, cpu, sum(run_ns) as run_ns from switches group by 1, 2"


def group_rows(bench: Bench) -> Iterator[Result]:
    require("duckdb", "put it on the PATH, or install micromamba, with which bench/run fetches it")
    rows_path = bench.folder / "rows.csv"
    answer: dict[str, str] = {}

    def ours() -> float:
        export = [] if answer else ["--csv", str(rows_path)]
        line = run([BUILD / "tests/pivot_bench", bench.size(10_000_000), "--runs", RUNS_PER_ROUND, *export])
        answer.update(re.findall(r"(\w+)=(\S+)", line))
        return int(answer["median_ns"]) / 1e6

    def duckdb() -> float:
        script = ["create table switches (pid integer, cpu integer, run_ns bigint);",
                  f"copy switches from '{rows_path}' (header);", f"select count(*), sum(run_ns) from ({QUERY});",
                  ".mode trash", ".timer on", *[f"{QUERY};"] * RUNS_PER_ROUND]
        first, *timings = run(["duckdb", "-bail", "-csv", "-noheader"], given="\n".join(script)).splitlines()
        if first != f"{answer['groups']},{answer['total']}":
            raise CannotMeasure(f"DuckDB's groups and total ({first}) are not ours ({answer})")
        return median(float(line.split("real")[1].split()[0]) for line in timings) * 1e3

    ours_ms, duckdb_ms = (median(rounds) for rounds in bench.interleave(ours, duckdb))
    rows_path.unlink()
    yield times_less("Group by two columns, sum a third", "{:,.1f} ms", ours_ms, duckdb_ms, 2, peer="DuckDB",
                     notes=[f"{int(answer['rows']):,} rows in {int(answer['groups']):,} groups; the answers agree"])
