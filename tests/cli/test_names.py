"""Names for the addresses of programs that are compiled here, checked against the source and llvm-symbolizer."""
import functools
import http.server
import json
import os
import re
import shutil
import struct
import subprocess
import threading
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "tests/symbols"
PLAIN = SOURCES / "plain.c"
TOOL = Path(os.environ.get("WHOLETRACE_BUILD", ROOT / "build")).resolve() / "tests/name_addresses"
NONE, EXPORTS, SYMBOLS, LINES = range(4)
INLINED = ("exported", "middle", "inner")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("DEBUGINFOD_URLS", "http_proxy", "all_proxy", "ALL_PROXY"):
        monkeypatch.delenv(name, raising=False)


def run(*command, text=None):
    return subprocess.run([str(word) for word in command], input=text, stdout=subprocess.PIPE, text=True, check=True,
                          timeout=120).stdout


def build(*flags, compiler="gcc", source=PLAIN, name="app"):
    run(compiler, "-O2", *flags, source, "-o", name)
    return Path(name).resolve()


def section(binary, name):
    """Its address, its offset in the file and its size."""
    found = re.search(rf" {re.escape(name)} +\w+ +(\w+) (\w+) (\w+)", run("readelf", "-SW", binary))
    return [int(number, 16) for number in found.groups()]


def code(binary, name=".text"):
    start, _, size = section(binary, name)
    return range(start, start + size)


def functions(binary, *flags):
    rows = [line.split() for line in run("nm", "-S", "--defined-only", *flags, binary).splitlines()]
    return {row[3]: range(int(row[0], 16), int(row[0], 16) + int(row[1], 16)) for row in rows if len(row) == 4}


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", binary))[1]


class Named:
    def __init__(self, binary, addresses, *options):
        lines = run(TOOL, *options, binary, text="".join(f"{address:x}\n" for address in addresses)).splitlines()
        self.detail = int(lines[0])
        rows = [line.split("\t") for line in lines[1:]]
        self.frames = [list(zip(row[0::3], row[1::3], map(int, row[2::3]))) for row in rows]
        self.chains = {tuple(level[0] for level in frame) for frame in self.frames}
        self.real = [frame[0][0] if frame else None for frame in self.frames]


def assert_lines_agree(binary, addresses, reference=None):
    named = Named(binary, addresses, "--deep")
    answers = run("llvm-symbolizer", "--output-style=JSON", "-e", reference or binary,
                  text="".join(f"{address:#x}\n" for address in addresses)).splitlines()
    expected = [[(Path(level["FileName"]).name, level["Line"]) for level in reversed(json.loads(answer)["Symbol"])]
                for answer in answers]
    compared = [(address, [(Path(file).name, line) for _, file, line in frame], want)
                for address, frame, want in zip(addresses, named.frames, expected) if want[-1][1]]
    assert len(compared) > 50
    assert [row for row in compared if row[1] != row[2]] == []
    return named


def split(binary, *strip_flags):
    debug = binary.with_suffix(".debug")
    run("objcopy", "--only-keep-debug", binary, debug)
    run("objcopy", "--strip-all", *strip_flags, binary)
    return debug


def place(file, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.move(file, path))


@pytest.mark.parametrize("flags", [
    "gcc -gdwarf-3", "gcc -gdwarf-4", "gcc -gdwarf-5", "clang -gdwarf-4", "clang -gdwarf-5", "gcc -g -m32",
    "gcc -g -gz=zlib", "gcc -g -gz=zlib -m32", "gcc -g -gz=zlib-gnu", "gcc -g -Wl,--compress-debug-sections=zstd",
    "gcc -g -flto", "gcc -g -no-pie", "gcc -g -gdwarf64", "clang -g -fuse-ld=lld"])
def test_lines_and_inlined_calls(flags):
    compiler, *flags = flags.split()
    app = build(*flags, "-rdynamic", compiler=compiler)
    run("objcopy", "--decompress-debug-sections", app, "reference")
    named = assert_lines_agree(app, code(app), "reference")
    source = PLAIN.read_text().splitlines()
    lines = [1 + next(i for i, text in enumerate(source) if f"the {word} line" in text)
             for word in ("outer", "middle", "innermost")]
    assert [(name, str(PLAIN), line) for name, line in zip(INLINED, lines)] in named.frames
    assert named.real == Named(app, code(app)).real


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_discarded_code_does_not_shadow_real_code(linker):
    unused = "static volatile int v;\nvoid unused(void) {\n" + "v++;\n" * 3000 + "}\n"
    Path("both.c").write_text(unused + f'#include "sub/../{os.path.relpath(PLAIN)}"\n')
    os.mkdir("sub")
    app = build("-g", "-ffunction-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}", source="both.c")
    named = Named(app, functions(app)["exported"], "--deep")
    assert INLINED in named.chains and {level[1] for frame in named.frames for level in frame} == {str(PLAIN)}


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_inlined_cpp_is_qualified(compiler):
    app = build("-g", compiler=compiler, source=SOURCES / "classes.cc")
    named = assert_lines_agree(app, code(app))
    assert ("shop::checkout", "shop::Basket<int>::add", "shop::(anonymous namespace)::Till::ring") in named.chains
    assert not [name for chain in named.chains for name in chain if name.startswith(("_Z", "operator()"))]


@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust(flags):
    run("rustc", "-g", "-O", *flags, SOURCES / "traits.rs", "-o", "app")
    named = assert_lines_agree("app", code("app")[::97])
    assert not [name for chain in named.chains for name in chain if re.search(r"^_[ZR]|::h[0-9a-f]{16}", name)]
    checkout = next(span for name, span in functions("app").items() if "checkout" in name)
    chains = {tuple(re.sub("[<>]", "", name) for name in chain) for chain in Named("app", checkout, "--deep").chains}
    assert ("traits::shop::checkout", "traits::shop::Till::ring") in chains


def test_go_has_the_same_names_when_stripped():
    Path("main.go").write_text("package main\n\n//go:noinline\nfunc cold() { println() }\n\nfunc main() { cold() }\n")
    run("env", f"GOCACHE={Path.cwd()}/cache", "go", "build", "-o", "app", "main.go")
    text = code("app")
    addresses = [span[0] for span in functions("app").values() if span and span[0] in text][1::20]
    addresses.append(functions("app")["main.cold"][0])
    before = Named("app", addresses, "--deep")
    run("strip", "app")
    assert Named("app", addresses).real == before.real and before.real[-1] == "main.cold"


def test_libc_with_its_debug_package():
    libc = Path(run("gcc", "-print-file-name=libc.so.6").strip()).resolve()
    assert_lines_agree(libc, code(libc)[::499])
    wanted = ["malloc", "free", "read", "write", "puts", "pthread_mutex_lock", "clock_nanosleep"]
    exports = {name.split("@@")[0]: span for name, span in functions(libc, "-D").items()}
    addresses = [exports[name][1] for name in wanted]
    assert Named(libc, addresses).real == Named(libc, addresses, "--deep").real == wanted


def test_parts_aliases_and_labels():
    app = build()
    spans = functions(app)
    assert "exported.cold" in spans and any(name.startswith("hidden.") for name in spans)
    for symbol, span in spans.items():
        if "exported" in symbol or "hidden" in symbol:
            assert set(Named(app, span).real) == {"exported" if "exported" in symbol else "hidden"}
    bare = int(re.search(r"(\w+) T bare", run("nm", app))[1], 16)
    assert Named(app, range(bare, bare + 4)).real == ["bare"] * 4


def test_a_stripped_function_is_named_by_its_start():
    app = build("-rdynamic")
    hidden = next(span for name, span in functions(app).items() if name.startswith("hidden"))
    run("strip", app)
    named = Named(app, hidden, "--deep")
    assert (set(named.real), named.detail) == ({f"app+{hidden[0]:#x}"}, EXPORTS)


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
@pytest.mark.parametrize("flags", ["", "-no-pie", "-m32", "-m32 -no-pie -fno-pie", "-Wl,-z,now"])
def test_stubs(linker, flags):
    app = build(f"-fuse-ld={linker}", *flags.split())
    calls = re.findall(r"call +(\w+) <", run("objdump", "-d", "--disassemble=exported.cold", app))
    names = Named(app, [int(target, 16) + offset for target in calls for offset in (0, 5)]).real
    assert names == ["puts@plt"] * 2 + ["abort@plt"] * 2


def test_stubs_with_branch_tracking_and_in_a_static_program():
    app = build("-fcf-protection", "-Wl,-z,ibtplt")
    assert set(Named(app, code(app, ".plt.sec")).real) == {"puts@plt", "abort@plt", "strlen@plt"}
    app = build("-static")
    assert "strlen@plt" in Named(app, code(app, ".plt")).real


def test_vdso():
    assert any("clock_gettime" in name for name in Named("[vdso]", range(0, 0x3000)).real)


@pytest.mark.parametrize("ids", ["sha1", "none"])
@pytest.mark.parametrize("folder", ["bin", "bin/.debug", "usr/lib/debug/bin"])
def test_debug_link_in_the_root_of_the_process(folder, ids):
    app = build("-g", f"-Wl,--build-id={ids}")
    debug = split(app)
    run("objcopy", f"--add-gnu-debuglink={debug}", app)
    debug = place(debug, f"root/{folder}/app.debug")
    options = ["--deep", "--root", "root", "--path", "/bin/app"]
    assert INLINED in Named(app, code(app), *options).chains

    place(split(build("-g", "-O1", f"-Wl,--build-id={ids}", name="newer")), debug)
    assert Named(app, code(app), *options).frames == Named(app, code(app)).frames

    debug.unlink()
    os.mkfifo(debug)
    assert Named(app, code(app), *options).detail < SYMBOLS


def test_build_id_folder():
    app = build("-g")
    debug = place(split(app), f"root/usr/lib/debug/.build-id/{build_id(app)[:2]}/{build_id(app)[2:]}.debug")
    assert INLINED in Named(app, code(app), "--deep", "--root", "root").chains
    place(build("-g", "-O1", name="newer"), debug)
    assert Named(app, code(app), "--deep", "--root", "root").detail < SYMBOLS


def test_mini_debug_info():
    app = build()
    expected = Named(app, code(app)).real
    run("xz", split(app))
    run("objcopy", "--add-section", ".gnu_debugdata=app.debug.xz", app)
    named = Named(app, code(app), "--deep")
    assert "hidden" in expected and (named.real, named.detail) == (expected, SYMBOLS)


def test_file_shared_by_dwz():
    app = build("-g", compiler="g++", source=SOURCES / "classes.cc")
    expected = Named(app, code(app), "--deep")
    shutil.copy(app, "twin")
    run("dwz", "-m", "shared.debug", "-r", app, "twin")
    assert Named(app, code(app), "--deep").frames == expected.frames
    os.unlink("shared.debug")
    os.mkfifo("shared.debug")
    assert Named(app, code(app), "--deep").real == expected.real


def test_split_dwarf_gives_lines_and_opens_nothing():
    app = build("-g", "-gsplit-dwarf")
    (unit,) = Path().glob("*.dwo")
    unit.unlink()
    os.mkfifo(unit)
    assert {frame[0][1] for frame in Named(app, functions(app)["exported"], "--deep").frames} == {str(PLAIN)}


def test_a_binary_cut_while_in_use_keeps_its_symbols():
    app = build("-g")
    named = Named(app, functions(app)["exported"], "--deep", "--cut")
    assert (named.chains, named.detail) == ({("exported",)}, SYMBOLS)


def test_a_section_that_claims_terabytes_is_passed_over():
    app = build("-g", "-gz=zlib")
    with app.open("r+b") as file:
        file.seek(section(app, ".debug_info")[1] + 8)
        file.write(struct.pack("<Q", 1 << 42))
    assert Named(app, functions(app)["exported"], "--deep").chains == {("exported",)}


def test_mini_debug_info_that_unpacks_too_far_is_passed_over():
    app = build()
    os.truncate(debug := split(app), 20 << 20)
    run("xz", "-0", debug)
    run("objcopy", "--add-section", ".gnu_debugdata=app.debug.xz", app)
    assert Named(app, code(app), "--deep").detail < SYMBOLS


def test_a_debug_link_to_a_sparse_file_is_not_checksummed():
    app = build("-g", "-Wl,--build-id=none")
    os.truncate(debug := split(app), 20 << 20)
    run("objcopy", f"--add-gnu-debuglink={debug}", app)
    assert Named(app, code(app), "--deep").detail < SYMBOLS
    debug.write_bytes(debug.read_bytes())
    assert Named(app, code(app), "--deep").detail == LINES


def test_a_huge_symbol_stays_whole():
    name = "f" * (64 << 10)
    app = build(f"-Dhidden={name}")
    assert name in Named(app, code(app)).real


def test_renaming_from_symbol_paths():
    app = build("-g")
    addresses = [*functions(app)["exported"], code(app, ".plt")[-16]]
    renaming = ["--rename", build_id(app), "--detail", EXPORTS]
    debug = place(split(app), "store/deep/any name")
    assert Named(app, addresses, *renaming).chains == {()}
    assert Named(app, addresses, *renaming, "--symbols", "store").real[-1].endswith("@plt")
    app.unlink()
    for path in ("store", debug):
        named = Named(app, addresses, *renaming, "--symbols", path)
        assert INLINED in named.chains and named.detail == LINES
        assert named.real[-1] is None, "only the binary names a stub, so it keeps the name in the trace"
    assert Named(app, addresses, "--rename", "ab" * 20, "--detail", NONE, "--symbols", "store").chains == {()}


def test_renaming_gives_nothing_worse():
    app = build()
    assert Named(app, code(app), "--rename", build_id(app), "--detail", SYMBOLS, "--symbols", app).chains == {()}


def test_an_unfinished_trace_is_named_from_the_same_build_only():
    app = build("-g")
    addresses, renaming = code(app), ["--rename", build_id(app)]
    assert INLINED in Named(app, addresses, *renaming).chains
    build("-g", "-O1")
    assert Named(app, addresses, *renaming).chains == {()}


def test_a_missing_symbol_path_is_an_error():
    result = subprocess.run([TOOL, "--rename", "ab", "--symbols", "nowhere", "app"], input="", capture_output=True,
                            text=True)
    assert (result.returncode, result.stderr) == (1, "--symbols nowhere: No such file or directory\n")


@pytest.fixture
def served(monkeypatch):
    """The folder behind a debuginfod server on the loopback address."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=Path("served").resolve())
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(Path("cache").resolve()))
        yield Path("served/buildid")
        server.shutdown()


def test_debuginfod(served, capfd):
    app = build("-g")
    place(split(app), served / build_id(app) / "debuginfo")
    assert Named(app, code(app), "--deep").detail < SYMBOLS and "GET" not in capfd.readouterr().err
    for announcements in (1, 0):
        assert INLINED in Named(app, code(app), "--rename", build_id(app), "--detail", EXPORTS).chains
        assert capfd.readouterr().err.count("downloading app") == announcements

    place(build("-g", "-O1", name="other"), served / ("ab" * 20) / "debuginfo")
    assert Named(app, code(app), "--rename", "ab" * 20).chains == {()}
