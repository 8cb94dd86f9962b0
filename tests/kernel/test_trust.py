"""What root does with the files and folders of other users. docs/security.md lists the guards."""
import os
import pwd
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, WHOLETRACE, WORKLOADS, assert_chain, shell, through, workload

pytestmark = pytest.mark.host_only

NOBODY = pwd.getpwnam("nobody")
SUDO = {"SUDO_UID": str(NOBODY.pw_uid), "SUDO_GID": str(NOBODY.pw_gid)}
PRECIOUS = "root's own"
PROFILE = """<WpaProfileContainer><Content><Views><View><Graphs><Graph Guid="b855361e-7be0-4bc8-a754-3e8507715ca5">
<Preset Name="P"><Columns><Column Name="Process" IsVisible="true"/></Columns></Preset></Graph></Graphs></View></Views>
</Content></WpaProfileContainer>"""

# Each command that writes without recording.
WRITERS = ["report in -o OUT", "report in flame -o OUT", "table in samples -o OUT", "sql in select(1) -o OUT",
           "tables in -o OUT", "diff in in -o OUT", "export in --to folded -o OUT", "merge in -o OUT",
           "xperf -i in -o OUT", "xperf -i in -a process -ao OUT", "xperf -i in -a process -ae OUT",
           "xperf -merge in OUT"]


@pytest.fixture
def home(lab):
    """A folder of the user's, inside one of root's that holds a trace and a file that only root may touch."""
    (lab.folder / "in").write_text("main;work 3\n")
    (lab.folder / "precious").write_text(PRECIOUS)
    (lab.folder / "precious").chmod(0o600)
    (lab.folder / "home").mkdir()
    os.chown(lab.folder / "home", NOBODY.pw_uid, NOBODY.pw_gid)
    return lab.folder / "home"


def write(lab, line, path, **how):
    return lab.run([WHOLETRACE, *(path if word == "OUT" else word for word in line.split())], **how)


def plant_link(path, target):
    path.symlink_to(target)
    os.lchown(path, NOBODY.pw_uid, NOBODY.pw_gid)
    return path


@pytest.mark.parametrize("line", WRITERS)
def test_under_sudo_output_is_made_with_the_users_rights(lab, home, line):
    write(lab, line, home / "out", env=SUDO)
    assert (home / "out").stat().st_uid == NOBODY.pw_uid
    assert "as the user who ran sudo: Permission denied" in write(lab, line, "out", env=SUDO, status=1).stderr
    write(lab, line, plant_link(home / "link", lab.folder / "precious"), env=SUDO, status=1)
    assert (lab.folder / "precious").read_text() == PRECIOUS


@pytest.mark.parametrize("line", WRITERS)
def test_root_does_not_write_through_another_users_link(lab, home, line):
    write(lab, line, plant_link(home / "file", lab.folder / "precious"), status=1)
    write(lab, line, plant_link(home / "new", lab.folder / "new"), status=1)
    assert "another user's" in write(lab, line, plant_link(home / "device", "/dev/null"), status=1).stderr
    assert (lab.folder / "precious").read_text() == PRECIOUS and not (lab.folder / "new").exists()


def test_roots_own_links_lead_to_standard_output(lab, home):
    assert write(lab, "export in --to folded -o OUT", "/dev/stdout").stdout == "main;work 3\n"
    assert write(lab, "report in flame --folded -o OUT", "/dev/stdout").stdout == "main;work 3\n"


def test_another_users_pipe_gets_no_trace_and_is_not_waited_for(lab, home):
    os.mkfifo(home / "pipe")
    os.chown(home / "pipe", NOBODY.pw_uid, NOBODY.pw_gid)
    assert "belongs to another user" in write(lab, "merge in -o OUT", home / "pipe", status=1).stderr


@pytest.mark.parametrize("verb", ["stop", "cancel"])
def test_a_folder_that_is_swapped_while_recording_leads_to_no_file_of_roots(lab, home, verb):
    """The trace is written beside an older one, and then takes its place or is removed."""
    (home / "real").mkdir()
    for path in home / "real/out", lab.folder / "out", lab.folder / "out.partial":
        path.write_text(path.name)
    for path in home / "real", home / "real/out":
        os.chown(path, NOBODY.pw_uid, NOBODY.pw_gid)
    link = plant_link(home / "link", "real")
    lab.run([WHOLETRACE, "start", "--pid", lab.serve(workload("server")).pid, "-e", "samples", "--stacks", "none",
             "-o", link / "out"], env=SUDO)
    link.unlink()
    plant_link(link, lab.folder)
    lab.spawn([WHOLETRACE, verb], env=SUDO).wait()
    assert [(lab.folder / name).read_text() for name in ("out", "out.partial")] == ["out", "out.partial"]


def test_under_sudo_wpaexporter_makes_the_users_folder(lab, home):
    (lab.folder / "profile").write_text(PROFILE)
    line = "wpaexporter in -profile profile -outputfolder OUT"
    write(lab, line, home / "tables", env=SUDO)
    assert [path.stat().st_uid for path in home.rglob("*")] == [NOBODY.pw_uid] * 2
    write(lab, line, "tables", env=SUDO, status=1)
    assert not (lab.folder / "tables").exists()


def test_under_sudo_the_folder_of_a_boot_is_made_with_the_users_rights(lab):
    done = write(lab, "boot arm --later -o OUT", "new", env=SUDO | {"WHOLETRACE_BOOT_ROOT": "root"}, status=1)
    assert "Permission denied" in done.stderr and not (lab.folder / "new").exists()


@pytest.mark.parametrize("line", ["profiles OUT", "watch --check OUT", "record -p OUT -- true",
                                  "sources function:main OUT"])
def test_under_sudo_no_message_shows_a_line_of_roots_file(lab, home, line):
    process = write(lab, line, "./precious", env=SUDO, status=125 if "record" in line else 1)
    assert "Permission denied" in process.stderr


@pytest.mark.parametrize("value", ["", "1x", "4294967295", "-1"])
def test_a_damaged_sudo_variable_does_not_leave_root(lab, home, value):
    assert "SUDO_UID" in write(lab, "report in -o OUT", "out", env={"SUDO_UID": value}, status=1).stderr


def test_a_runtime_folder_that_others_control_is_refused(lab, home):
    (lab.folder / "open").mkdir()
    (lab.folder / "open").chmod(0o777)
    for folder in home, lab.folder / "open", plant_link(home / "link", lab.runtime.name):
        assert "root's" in lab.run([WHOLETRACE, "status"], env={"WHOLETRACE_RUNTIME_DIR": str(folder)}, status=1).stderr
    lab.run([WHOLETRACE, "status"], env={"WHOLETRACE_RUNTIME_DIR": "new"}, umask=0)
    assert (lab.folder / "new").stat().st_mode & 0o777 == 0o700


def test_the_shims_folder_is_neither_open_nor_another_users_link(lab, home):
    (lab.folder / "open").mkdir()
    (lab.folder / "open").chmod(0o775)
    for folder in lab.folder / "open", plant_link(home / "link", lab.cache.name):
        done = write(lab, "record --only -e heap -o OUT -- true", "out", env={"WHOLETRACE_CACHE_DIR": str(folder)},
                     status=125)
        assert f"{folder} is open to other users" in done.stderr


@pytest.mark.parametrize("path", ["/bin/app", "{folder}/root/bin/app"], ids=["in its root", "in ours"])
def test_a_users_root_folder_cannot_name_the_code_of_roots_binary(lab, path):
    """Every process that maps the binary would get those names. One with its own mounts chooses the binary's path."""
    (lab.folder / "app.c").write_text("int main(void) { return 0; }")
    (lab.folder / "root/bin").mkdir(parents=True)
    lab.run(["sh", "-ec", "gcc -g app.c -o app; objcopy --only-keep-debug app root/bin/app.debug;"
                          "objcopy --strip-all --add-gnu-debuglink=root/bin/app.debug app"])

    def has_lines():
        options = ["--deep", "--root", "root", "--path", path.format(folder=lab.folder), "app"]
        return lab.run([BUILD / "tests/name_addresses", *options]).stdout == "3\n"

    assert has_lines()
    os.chown(lab.folder / "root/bin/app.debug", NOBODY.pw_uid, -1)
    assert not has_lines()
    os.chown(lab.folder / "app", NOBODY.pw_uid, -1)
    assert has_lines()


def test_a_build_id_does_not_lend_one_users_names_to_another(lab):
    other = pwd.getpwnam("daemon")
    (lab.folder / "forged").write_bytes((WORKLOADS / "chain-bfd").read_bytes().replace(b"outer\0", b"lying\0"))

    def as_user(user, program):
        return (f"rm -f app; install -o {user.pw_uid} {program} app; ln app {user.pw_name};"
                f"setpriv --reuid {user.pw_uid} --regid {user.pw_gid} --clear-groups ./app")

    runs = lab.record_each({"first": as_user(NOBODY, "forged"), "second": as_user(other, WORKLOADS / "chain-bfd")})
    assert_chain(runs["second"])


def test_a_jitdump_must_be_the_programs_own(lab):
    """The program is the user's, and what it maps is a file of root's that it may read."""
    shutil.copy(WORKLOADS / "jit", lab.folder)
    run = lab.record(shell("install -m 666 /dev/null jit-$$.dump",
                           f"exec setpriv --reuid {NOBODY.pw_uid} --clear-groups ./jit dump"))
    stacks = [row["stack"] for row in through(run.naps(), "first_phase")]
    assert stacks and not any("jit_first" in stack for stack in stacks)


def test_the_loader_is_asked_for_libraries_as_the_user(lab, home):
    """The loader of each program that runs leaves a log."""
    program = shutil.copy(WORKLOADS / "chain-bfd", home)
    logs = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(home / "log")}
    lab.run([WHOLETRACE, "sources", "function:main", program], env=SUDO | logs)
    owners = [path.stat().st_uid for path in home.glob("log.*")]
    assert owners.count(0) == 1 and NOBODY.pw_uid in owners


def test_the_control_socket_answers_only_root_whatever_its_mode(lab):
    server = lab.serve(workload("server"))
    lab.start_recording("--pid", server.pid, "-e", "samples")
    path, = Path(lab.runtime.name).glob("*.socket")
    path.parent.chmod(0o755)
    path.chmod(0o666)
    ask = ("import socket, sys; s = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET); s.connect(sys.argv[1])\n"
           "try: s.send(b'?'); print(s.recv(9))\nexcept ConnectionError: print(b'')")
    command = [sys.executable, "-ISc", ask, path]
    assert lab.run(command).stdout == "b'no'\n"
    assert lab.run(command, user=NOBODY.pw_uid).stdout == "b''\n"


def test_a_folders_name_adds_no_line_to_the_boot_plan(lab):
    command = [WHOLETRACE, "boot", "arm", "--later", "-o", "a\nuid=0"]
    assert "line break" in lab.run(command, env={"WHOLETRACE_BOOT_ROOT": "root"}, status=2).stderr
