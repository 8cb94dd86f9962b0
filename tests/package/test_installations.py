import json
import re
import subprocess
import time
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SUDO = 'sudo "$(which wholetrace)"'

# perl, which every Debian has, asks malloc for a little more than this, once.
BLOCK_BYTES = 7_654_321
ALLOCATE = f"perl -e '$text = q(x); $text x= {BLOCK_BYTES}'"
BLOCKS = f"select stack from heap where size between {BLOCK_BYTES} and {BLOCK_BYTES + 100}"


def give_to_reader(system, name):
    system.run(f"install -o reader -m 600 /home/admin/{name} /home/reader/")


def test_it_records_and_a_user_without_root_analyses(system):
    system.run(f"{SUDO} record --only -o hot.wtr -- hot", "admin")
    assert system.run("stat -c '%U %a' hot.wtr", "admin") == "admin 600\n"
    give_to_reader(system, "hot.wtr")
    rows = json.loads(system.run("wholetrace table hot.wtr samples --group function --format json", "reader"))
    assert rows[0]["function"] == "high_cpu"
    for line in ("wholetrace report hot.wtr cpu", "wholetrace why hot.wtr", "wholetrace export hot.wtr --to folded",
                 "wholetrace diff hot.wtr --before ..1ms --after 1ms..",
                 "xperf -i hot.wtr -symbols -a profile -detail"):
        assert "high_cpu" in system.run(line, "reader")


def test_it_traces_a_heap(system):
    stacks = system.run(f"{SUDO} record --only -e heap -o heap.wtr -- {ALLOCATE}; "
                        f"wholetrace sql heap.wtr '{BLOCKS}' --format json", "admin")
    row, = json.loads(stacks)
    assert re.search("perl!main;.*perl!Perl_pp_repeat;", row["stack"])


def test_the_installed_shim_serves_a_program_that_was_started_by_other_means(system):
    stacks = system.run(f"""
        wholetrace start -q -e heap
        LD_LIBRARY_PATH='{system.prefix}/lib/wholetrace' LD_PRELOAD=libwholetrace-heap.so {ALLOCATE}
        wholetrace stop -q -o service.wtr
        wholetrace sql service.wtr '{BLOCKS}' --format json
    """)
    row, = json.loads(stacks)
    assert re.search("perl!main;.*perl!Perl_pp_repeat;", row["stack"]) and "wholetrace" not in row["stack"]


def test_a_user_without_root_views(system):
    system.run(f"{SUDO} record --only -o viewed.wtr -- hot", "admin")
    give_to_reader(system, "viewed.wtr")
    with subprocess.Popen(system.command("wholetrace view viewed.wtr --no-open & read -r _ || true", "reader"),
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as viewer:
        url = viewer.stdout.readline().strip()
        assert url.startswith("http://127.0.0.1:")

        def fetch(path, request=None):
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(url + path, None if request is None else json.dumps(request).encode(), 120) as response:
                return response.read().decode()

        assert "app.js" in fetch("") and len(fetch("app.js")) > 100_000
        while json.loads(fetch("api/status", {}))["state"] == "loading":
            time.sleep(0.01)
        assert "high_cpu" in fetch("api/sql", {"query": "select distinct function from samples"})


def test_the_libraries_that_are_loaded_late_are_there(packaged):
    named = set(re.findall(rb"\0(lib[\w-]+\.so\.[\d.]+)(?=\0)", (packaged.folder / "usr/bin/wholetrace").read_bytes()))
    assert {b"libarchive.so.13", b"libmicrohttpd.so.12"} < named
    assert {name.decode() for name in named} <= set(packaged.run("ldconfig -p").split())


def test_the_service_runs_as_its_unit_says(system):
    """Each command is run as systemd would, but for a moment only."""
    unit = (system.folder / ("lib" if system.prefix == "/usr" else system.prefix[1:] + "/lib")
            / "systemd/system/wholetrace-watch.service").read_text()
    before, = re.findall("^ExecStartPre=-(.*)", unit, re.M)
    start, = re.findall("^ExecStart=(.*)", unit, re.M)
    system.run(f"""
        export STATE_DIRECTORY=/run/state CONFIGURATION_DIRECTORY=/run/rules
        mkdir -m 700 /run/state /run/rules
        {before}
        {start} -d 1s
        echo '# Mine' >/run/rules/watch.conf
        {before} || true
        grep -q Mine /run/rules/watch.conf
    """)
    assert system.run("find /etc -name wholetrace-watch.service") == ""


def test_programs_find_the_sdk(system):
    prefix = system.folder / system.prefix[1:]
    subprocess.run(["gcc", ROOT / "tests/sdk/user/user.c", "-o", system.folder / "root/user", f"-I{prefix}/include",
                    f"-L{prefix}/lib", "-lwholetrace"], check=True)
    path = "" if system.prefix == "/usr" else f"LD_LIBRARY_PATH='{system.prefix}/lib'"
    assert system.run(f"""
        {path} wholetrace record -q --only -e provider:user -o user.wtr -- ./user
        wholetrace sql user.wtr 'select name from events order by name' --format csv
    """).split() == ["name", "hello", "main"]


def test_removal_ends_what_runs_and_a_purge_leaves_nothing(spare):
    assert "/usr/bin/xperf" in spare.ours()
    kept = spare.run("""
        wholetrace record -q --only -e heap -o /root/heap.wtr -- true
        DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends systemd python3 >&2
        systemd-analyze verify --man=no wholetrace-watch.service
        test "$(systemctl is-enabled wholetrace-watch)" = disabled
        python3 -c 'import wholetrace; wholetrace.Provider("shop")'
        WHOLETRACE_BOOT_ROOT=/ wholetrace boot arm --later --no-initcalls -o /srv/traces
        systemctl enable wholetrace-watch
        ls -d /var/cache/wholetrace /etc/systemd/system/*.wants/wholetrace-{boot,watch}.service >&2
        ls /usr/lib/python3/dist-packages/__pycache__/wholetrace.* >&2
        wholetrace start ring -q -e samples
        probes() { find /proc/[0-9]*/fd -lname '*bpf*' 2>/dev/null; }
        test -n "$(probes)"
        SUDO_UID=$(id -u admin) dpkg --remove wholetrace >&2
        test -z "$(probes)"
        ls /var/lib/wholetrace
    """)
    assert re.fullmatch(r"[\d_-]+ring\.wtr\n", kept)
    assert [path for path in spare.ours() if not path.startswith(("/var/lib/", "/etc/"))] == []
    assert not list((spare.folder / "etc/systemd").rglob("wholetrace-boot*"))
    spare.run("dpkg --purge wholetrace")
    assert spare.ours() == []


def test_an_upgrade_keeps_the_rules_and_the_recordings(spare):
    assert spare.run("""
        echo '# Mine' >>/etc/wholetrace/watch.conf
        wholetrace start ring -q -e samples
        dpkg --install package.deb >&2
        wholetrace stop ring -q -o ring.wtr
        tail -n 1 /etc/wholetrace/watch.conf
    """) == "# Mine\n"


def test_lintian_finds_no_fault(package):
    """The maintainer is whoever builds it, and need have no address."""
    subprocess.run(["lintian", "--allow-root", "--fail-on", "error,warning", "--suppress-tags",
                    "bogus-mail-host,bogus-mail-host-in-debian-changelog,root-in-contact", package], check=True)
