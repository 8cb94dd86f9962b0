"""Names from PDBs, checked against dump_syms, llvm-symbolizer and llvm-undname, and how PDBs are found."""
import gzip
import http.server
import json
import os
import re
import socket
import struct
import subprocess
import threading
from pathlib import Path

import pytest
from pdb_files import DBI, INFO, Program, read_streams, rearrange, run, write_streams

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WHOLETRACE_BUILD", ROOT / "build")).resolve()
DATA = ROOT.parent / "shared/data/windows"
DEBUG = ("-O2", "-g", "-gcodeview")
ADD = "shop::Basket<int>::add"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "caches"))
    for name in ("_NT_SYMBOL_PATH", "_NT_ALT_SYMBOL_PATH", "http_proxy", "all_proxy", "ALL_PROXY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("app"), "shop.cpp", *DEBUG)


class Named:
    def __init__(self, build_id, addresses, *paths):
        options = [word for path in paths for word in ("--symbols", path)]
        done = subprocess.run([BUILD / "tests/name_addresses", "--rename", build_id, *options, "App.exe"], text=True,
                              input="".join(f"{address:x}\n" for address in addresses), capture_output=True, timeout=60)
        assert done.returncode == 0, done.stderr
        rows = [line.split("\t") for line in done.stdout.splitlines()[1:]]
        self.frames = [list(zip(row[0::3], row[1::3], map(int, row[2::3]))) for row in rows]
        self.real = [frame[0][0] if frame else None for frame in self.frames]
        self.said = done.stderr


def find(app, *paths, name="App.pdb"):
    """Whether the program's PDB is found, and what the user is told."""
    named = Named(f"{name}/{app.id}", [app.publics["plain"]], *paths)
    return named.real == ["plain"], named.said


def place(data, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data)


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file())


def cabinet(app):
    run("gcab", "-czn", "packed.cab", app.pdb)
    return Path("packed.cab").read_bytes()


def other_build(app):
    streams = read_streams(app.pdb.read_bytes())
    streams[INFO][12] ^= 1
    return write_streams(streams)


@pytest.mark.outside_files
def test_every_byte_has_the_function_and_line_that_dump_syms_gives():
    listing, = (DATA / "dump_syms").glob("*.sym")
    files, functions, lines = {}, {}, {}
    for row in listing.read_text().splitlines():
        if found := re.match(r"MODULE \w+ \w+ (\w+) (.*)", row):
            build_id = f"{found[2]}/{found[1]}"
        elif found := re.match(r"FILE (\d+) (.*)", row):
            files[found[1]] = found[2]
        elif found := re.match(r"(?:FUNC (?:m )?(\w+) (\w+)|PUBLIC (\w+)) \w+ ([^(<][^(]*)", row):
            start = int(found[1] or found[3], 16)
            functions |= dict.fromkeys(range(start, start + int(found[2] or "1", 16)), found[4])
        elif found := re.match(r"([0-9a-f]+) (\w+) (\d+) (\d+)$", row):
            start = int(found[1], 16)
            lines |= dict.fromkeys(range(start, start + int(found[2], 16)), (files[found[4]], int(found[3])))
    named = Named(build_id, functions, listing.parent)
    assert len(functions) > 40000 and max(map(len, named.frames)) > 3
    assert [frame[0] for frame in named.frames] == [(name, *lines.get(at, ("", 0))) for at, name in functions.items()]


@pytest.mark.parametrize("target", ["x86_64", "i686", "aarch64"])
def test_lines_and_inlined_calls_are_those_of_llvm_symbolizer(tmp_path, target):
    program = Program(tmp_path, "shop.cpp", *DEBUG, "-w", target=target)
    named = Named(program.build_id, program.code, program.pdb)
    answers = run("llvm-symbolizer", "--output-style=JSON", "--relative-address", "-e", program.exe,
                  text="".join(f"{address:#x}\n" for address in program.code)).splitlines()
    expected = [json.loads(answer)["Symbol"][::-1] for answer in answers]
    compared = [(frame, want) for frame, want in zip(named.frames, expected) if want[0]["Line"]]
    assert [[level[0] for level in frame] for frame, _ in compared] == \
        [[re.sub(r"^[_@]|[(@].*", "", level["FunctionName"]) for level in want] for _, want in compared]
    # Within a range of inlined code, LLVM 14 gives the next range's line. It is right where the range starts,
    # unless the function has lines in several files.
    starts = [(frame[-1], want[-1]) for (frame, want), (before, _) in zip(compared[1:], compared)
              if frame[-1] != before[-1] and frame[0][0] == before[0][0] and len(frame) >= len(before)
              and frame[0][0] != "vector"]
    assert len(starts) > 25
    assert [ours[1:] for ours, _ in starts] == [(want["FileName"], want["Line"]) for _, want in starts]
    assert {frame[0][2] for frame in named.frames if len(frame) > 1 and frame[0][0] == ADD} == {29, 31}
    assert (str(tmp_path / "generated.y"), 500) in {frame[0][1:] for frame in named.frames if frame}
    chains = {tuple(level[0] for level in frame) for frame in named.frames}
    assert {(ADD, "shop::Basket<int>::middle", "shop::inner"), ("hidden", "shop::inner")} <= chains


@pytest.mark.parametrize("target", ["x86_64", "i686"])
def test_public_names_lose_their_decoration_and_do_not_cover_static_functions(tmp_path, target):
    program = Program(tmp_path, "shop.cpp", "-O2", target=target)
    named = Named(program.build_id, [start + 1 for start in program.publics.values()], program.pdb)
    assert sorted(named.real) == ["fast", "plain", ADD, "standard", "start", "vector"]
    hidden, = (start for name, start in program.statics.items() if "hidden" in name)
    assert Named(program.build_id, [hidden, 0, 0x7fff0000, 2 ** 64 - 1], program.pdb).real == [None] * 4


def squeezed(name):
    """Without what the two spellings differ in."""
    name = re.sub(r"\b(class|struct|union|enum) ", "", name).replace("dtor'", "destructor'")
    return name.replace(" ", "")


@pytest.mark.parametrize("target", ["x86_64", "i686"])
def test_decorated_names_read_as_in_llvm_undname(tmp_path, target):
    program = Program(tmp_path, "decorated.cpp", "-w", target=target)
    symbols = [symbol for symbol in program.publics if symbol.startswith("?")]
    names = Named(program.build_id, map(program.publics.get, symbols), program.pdb).real
    # llvm-undname gives the signatures of functions and variables inside a name, and cannot read `auto` values.
    nested = {"`host'::`2'::Local::work", "`host'::`1'::<lambda_1>::operator()", "value<&global>", "value<&callback>",
              "value<{Both::own,0}>", "value<120>", "reference<global>",
              "`dynamic initializer for 'Holder<int>::held''"}
    assert nested <= set(names)
    assert "Box<outer::inner::Widget>::put<Box<int> >" in names
    plain = [pair for pair in zip(symbols, names) if pair[1] not in nested]
    answers = run("llvm-undname", *(symbol for symbol, _ in plain)).split("\n\n")
    assert len(plain) > 30
    assert [(name, answer) for (_, name), answer in zip(plain, answers)
            if not re.search(f"(cdecl|thiscall){re.escape(squeezed(name))}\\(", squeezed(answer))] == []


@pytest.mark.parametrize("block_size", [512, 1024, 8192, 65536])
def test_blocks_have_any_size_and_order(app, block_size):
    # So many streams that, with small blocks, the list of the directory's blocks needs two.
    place(write_streams(read_streams(app.pdb.read_bytes()) + [b""] * 20000, block_size), "App.pdb")
    assert Named(app.build_id, app.code, "App.pdb").frames == Named(app.build_id, app.code, app.pdb).frames


def test_rearranged_code_is_mapped_back(app):
    streams = read_streams(app.pdb.read_bytes())
    half = len(app.code) // 2
    rearrange(streams, [(0x5000, 0x1000 + half), (0x5000 + half, 0), (0x9000, 0x1000), (0x9000 + half, 0)])
    place(write_streams(streams), "App.pdb")
    moved = [*range(0x9000, 0x9000 + half), *range(0x5000, 0x5000 + half), 0x1000, 0x5000 + half]
    assert Named(app.build_id, moved, ".").frames == Named(app.build_id, app.code[:2 * half], app.pdb).frames + [[], []]


def test_the_guid_and_the_linkers_age_must_match(app):
    streams = read_streams(app.pdb.read_bytes())
    struct.pack_into("<I", streams[INFO], 8, 7)
    place(write_streams(streams), "indexed/App.pdb")
    struct.pack_into("<I", streams[DBI], 8, 7)
    place(write_streams(streams), "relinked/App.pdb")
    place(other_build(app), "other/App.pdb")
    assert find(app, "other", "relinked", "indexed") == (True, "")
    for folder in ("relinked", "other"):
        assert find(app, folder) == (False, f"{folder}/App.pdb is not used: it is from another build than {app.id}\n")


def test_bad_files_are_named(app):
    whole = write_streams(read_streams(app.pdb.read_bytes()), 512)
    for data, cause in ((b"", "not a PDB"), (b"BSJB" + bytes(100), "portable PDB"), (whole[:600], "directory"),
                        (whole[:32] + b"\3\0\0\0" + whole[36:], "blocks have 3 bytes")):
        place(data, "App.pdb")
        found, said = find(app, ".")
        assert not found and cause in said
    place(whole[:-2048], "App.pdb")
    assert "cut or damaged: only its intact part" in find(app, ".")[1]


@pytest.mark.parametrize("layout", ["APP.PDB", "app.pdb/{id}/aPP.pdb", "ap/App.pdb/{ID}/App.pdb", "exe/App.pdb",
                                    "App.pdb/{ID}/App.pd_"])
def test_folders_have_any_layout_and_case(app, layout, monkeypatch):
    place(cabinet(app) if layout.endswith("_") else app.pdb.read_bytes(),
          "store/" + layout.format(id=app.id.lower(), ID=app.id))
    assert find(app, "store") == find(app, "srv*store") == find(app, "store;") == (True, "")
    assert find(app) == (False, "")
    monkeypatch.setenv("_NT_SYMBOL_PATH", r'C:\symbols;;absent; "store" ')
    assert find(app) == (True, "")


def test_a_cabinet_that_claims_gigabytes_is_not_unpacked(app):
    packed = bytearray(cabinet(app))
    struct.pack_into("<I", packed, struct.unpack_from("<I", packed, 16)[0], 2_000_000_000)
    place(packed, "store/App.pd_")
    found, said = find(app, "store")
    assert not found and "more than the limit" in said


def test_functions_that_are_folded_into_one_have_the_lines_of_the_one_that_names_them(tmp_path):
    (tmp_path / "twins.cpp").write_text("""volatile int sink;
        extern "C" __attribute__((noinline)) int first(int x) { return sink = x * 7; }
        extern "C" __attribute__((noinline)) int second(int x) { return sink = x * 7; }
        extern "C" int start() { return first(sink) + second(sink); }""")
    program = Program(tmp_path, tmp_path / "twins.cpp", *DEBUG)
    streams = read_streams(program.pdb.read_bytes())
    # Unlike lld, Microsoft's linker keeps the records of both.
    first, second = (struct.pack("<IH", program.publics[name] - 0x1000, 1) for name in ("first", "second"))
    place(write_streams([stream.replace(second, first) if b"start" in stream else stream for stream in streams]), "A")
    (function, _, line), = Named(program.build_id, [program.publics["first"]], "A").frames[0]
    assert (function, line) == ("first", 2)


def test_an_offset_into_the_middle_of_a_file_name_is_no_name(app):
    """Or else each of a long name's ends could be copied."""
    streams = read_streams(app.pdb.read_bytes())
    names = next(stream for stream in streams if stream.startswith(b"\xfe\xef\xfe\xef"))
    names[names.rindex(0, 0, names.index(b"shop.cpp"))] = ord("x")
    place(write_streams(streams), "A")
    assert Named(app.build_id, [app.publics["standard"]], "A").frames[0][0][:2] == ("standard", "")


def test_a_file_that_the_user_names_may_be_called_anything(app):
    place(app.pdb.read_bytes(), "odd;name*")
    assert find(app, "odd;name*") == (True, "")


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.clients.add(self.client_address)
        self.server.asked.append(self.path)
        status, body, headers = self.server.answers.get(self.path, (404, b"Not here", {}))
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = "Content-Length" in headers

    def log_message(self, *arguments):
        pass


@pytest.fixture
def store(app):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.host = f"127.0.0.1:{server.server_port}"
        server.url, server.asked, server.clients = f"http://{server.host}/symbols", [], set()
        server.path = f"/symbols/App.pdb/{app.id}/App.pdb"
        server.answers = {server.path: (200, app.pdb.read_bytes(), {})}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("path, cache", [
    ("srv*a/b*{}", "a/b"), ("SymSrv*SymSrv.dll*a*b*{}/", "a"), ("cache*a;srv*{}/absent;SRV*{}", "a"),
    ("srv*{}", "caches/wholetrace/symbols"), ("{}", "caches/wholetrace/symbols"),
    (r"srv*C:\symbols*{}", "caches/wholetrace/symbols")])
def test_a_download_is_announced_and_kept(app, store, path, cache):
    path = path.replace("{}", store.url)
    found, said = find(app, path)
    assert found and re.fullmatch(rf"downloading App.pdb \(.* KiB\) from {store.host}", said.splitlines()[0])
    assert [file for file in files_in(".") if "/missing-" not in file] == [f"{cache}/App.pdb/{app.id}/App.pdb"]
    assert store.asked[-1] == store.path
    store.asked.clear()
    assert find(app, path) == (True, "") and store.asked == []


@pytest.mark.parametrize("kind", ["cabinet", "gzip", "redirect"])
def test_servers_send_files_in_several_ways(app, store, kind):
    data = app.pdb.read_bytes()
    store.answers = {
        "cabinet": {store.path[:-1] + "_": (200, cabinet(app), {})},
        "gzip": {store.path: (200, gzip.compress(data), {"Content-Encoding": "gzip"})},
        "redirect": {store.path: (302, b"", {"Location": "/blob"}), "/blob": (200, data, {})},
    }[kind]
    assert find(app, f"srv*cache*{store.url}")[0]
    assert len(store.clients) == 1
    assert [Path("cache", file).read_bytes() for file in files_in("cache")] == [data]


def test_a_miss_is_remembered_for_a_day(app, store):
    answers, store.answers = store.answers, {}
    assert find(app, f"srv*cache*{store.url}") == (False, "")
    store.answers = answers
    assert find(app, f"srv*cache*{store.url}") == (False, "") and len(store.asked) == 2
    miss, = files_in("cache")
    os.utime(f"cache/{miss}", (0, 0))
    assert find(app, f"srv*cache*{store.url}")[0]
    assert files_in("cache") == [f"App.pdb/{app.id}/App.pdb"]


def test_a_bad_answer_is_told_and_not_kept(app, store):
    data = app.pdb.read_bytes()
    for answer, cause in (((200, b"<html>Sign in</html>", {}), "not a PDB"), ((500, b"", {}), "status 500"),
                          ((200, other_build(app), {}), "another build"),
                          ((200, data[:-9], {"Content-Length": len(data)}), "is not used"),
                          ((200, b"x", {"Content-Length": 1 << 40}), "larger than 16"),
                          ((302, b"", {"Location": f"file://{app.pdb}"}), "is not used")):
        store.answers[store.path] = answer
        found, said = find(app, f"srv*cache*http://user:secret@{store.host}/symbols")
        assert not found and cause in said and "secret" not in said and files_in("cache") == []


def test_a_damaged_file_in_the_cache_is_replaced(app, store):
    place(b"junk", f"cache/App.pdb/{app.id}/App.pdb")
    assert find(app, f"srv*cache*{store.url}")[0]
    assert find(app, "cache") == (True, "")


def test_a_silent_server_is_given_up(app, monkeypatch):
    monkeypatch.setenv("WHOLETRACE_SYMBOL_TIMEOUT", "1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        found, said = find(app, f"srv*cache*http://127.0.0.1:{silent.getsockname()[1]}")
    assert not found and "is passed over: Timeout" in said and files_in("cache") == []


def test_a_name_in_a_trace_steers_nothing(app, store):
    for name in ("..", "../App.pdb", "/App.pdb", r"..\App.pdb", "", ".wholetrace", "%2e%2e", "a?b", "a\nb", "a" * 300):
        assert find(app, f"srv*cache*{store.url}", name=name) == (False, "")
    assert Named("App.pdb/..", [0x1000], f"srv*cache*{store.url}").real == [None]
    assert store.asked == [] and os.listdir() == []
    find(app, f"srv*cache*{store.url}", name="@a #é.pdb")
    assert store.asked[0] == f"/symbols/%40a%20%23%C3%A9.pdb/{app.id}/%40a%20%23%C3%A9.pdb"


def test_a_link_in_the_cache_is_not_written_through(app, store):
    Path("elsewhere").mkdir()
    Path("cache").mkdir()
    Path("cache/App.pdb").symlink_to("../elsewhere")
    found, said = find(app, f"srv*cache*{store.url}")
    assert found and "keeping App.pdb in cache" in said and files_in(".") == []


@pytest.fixture(scope="module")
def trace(app, make_trace):
    return make_trace(f"""
        process pid=4 name=App.exe origin=existing
        thread process=1 tid=8 name=main origin=existing
        binary kind=kernel name=App.sys build_id={app.build_id}
        binary kind=elf name=idle.dll build_id=idle.pdb/{app.id}
        mapping binary=1 address=0x10000 size=0x8000
        frame binary=1 address={app.publics["plain"]}
        stack frame=1
        naming binary=1 detail=none
        sample 1ms cpu=0 thread=2 weight_ns=1ms stack=2
        checkpoint 1s
    """)


def test_commands_ask_only_for_modules_with_frames(trace, store):
    done = trace.run("report", "flame", "--folded", "--symbols", f"srv*cache*{store.url}")
    assert "App.sys!plain" in done.stdout and "wholetrace: downloading App.pdb" in done.stderr
    assert store.asked == [store.path]
    assert "ftp" not in trace.error("report", "cpu", "--symbols", "srv*cache*ftp://127.0.0.1")
    assert "--symbols: absent: No such file" in trace.error("report", "cpu", "--symbols", "absent;.")


def test_xperf_asks_servers_only_with_symbols(trace, store, monkeypatch):
    monkeypatch.setenv("_NT_SYMBOL_PATH", f"srv*cache*{store.url}")

    def is_named(*words):
        return "plain" in run(BUILD / "wholetrace", "xperf", "-i", trace.path, *words, "-a", "dumper")

    assert not is_named() and not is_named("-symbols", "cacheonly") and store.asked == []
    assert is_named("-symbols", "verbose") and is_named("-symbols", "cacheonly")


def test_modules_tell_which_names_were_found(trace, app):
    assert trace.rows("symbols", "table", "modules") == [("none",)]
    assert trace.rows("symbols", "table", "modules", "--symbols", app.pdb) == [("lines",)]


def test_an_exported_trace_keeps_the_names(trace, app, trace_at):
    trace.run("export", "--to", "wtr", "-o", "named.wtr", "--symbols", app.pdb)
    assert "shop.cpp" in trace_at("named.wtr").text("report", "cpu", "--by", "line")
    assert "App.sys!plain" in trace_at("named.wtr").text("report", "flame", "--folded")


@pytest.mark.outside_files
def test_the_ngen_pdbs_in_an_archive_name_its_frames(trace_at):
    stacks = trace_at(DATA / "perfview/net.4.5.x86.etl.zip").text("report", "flame", "--folded")
    frames = set(re.findall(r"([\w.]+)\.ni\.dll!([^;\n]+)", stacks))
    assert {module for module, _ in frames} == {"mscorlib", "System", "System.Xml"}
    assert [name for _, name in frames if re.search(r"\+0x|\(|COLD", name)] == []
    # Sections at the wrong addresses would give names too, but not these calls.
    assert re.search(r"!System.IO.FileStream..ctor;[^;]*!System.IO.FileStream.Init;[^;]*SafeCreateFile;", stacks)
