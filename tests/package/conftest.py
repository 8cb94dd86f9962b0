"""New Debian systems, into which wholetrace is installed as a user would. No checkout can be seen from there."""
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


class System:
    def __init__(self, folder):
        self.folder = folder
        self.prefix = "/usr"

    def command(self, script, user="root"):
        """In a PID namespace, so that nothing outlives the script, and "the whole machine" is only what it starts."""
        return ["unshare", "--pid", "--fork", "--kill-child", ROOT / "scripts/in-root", self.folder,
                "runuser", "--login", user, "-c",
                f"set -e -o pipefail; PATH={shlex.quote(self.prefix)}/bin:$PATH\n{script}"]

    def run(self, script, user="root"):
        return subprocess.run(self.command(script, user), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                              check=True, timeout=1800).stdout

    def copy(self, folder):
        subprocess.run(["cp", "-a", self.folder, folder], check=True)
        return System(folder)

    def ours(self):
        """Every path that has one of our names."""
        return self.run(r"find / -xdev -regextype egrep -regex '.*/_?(lib)?(wholetrace|xperf|wpr|xbootmgr|wpaexporter)"
                        r"([.-][^/]*)?' -not -path '/root/*'").split()


@pytest.fixture(scope="session")
def package():
    assert os.geteuid() == 0, "run these through 'scripts/test package'"
    path, = (ROOT / "build").glob("wholetrace_*.deb")
    return path


@pytest.fixture(scope="session")
def packaged(tmp_path_factory, package):
    """A minimal system with the package and only what that depends on; a user who may use sudo, and one who may not."""
    system = System(tmp_path_factory.mktemp("packaged") / "root")
    try:
        subprocess.run([ROOT / "scripts/new-root", system.folder, "--include", "sudo"], check=True)
        shutil.copy(package, system.folder / "root/package.deb")
        shutil.copy(ROOT / "build/examples/hot", system.folder / "usr/local/bin")
        system.run("""
            apt-get -qq update
            DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends ./package.deb
            useradd --create-home --shell /bin/bash admin
            useradd --create-home --shell /bin/bash reader
            echo 'admin ALL=NOPASSWD: ALL' >/etc/sudoers.d/admin
        """)
        yield system
    finally:
        shutil.rmtree(system.folder.parent)


@pytest.fixture
def spare(packaged, tmp_path):
    """A copy to spoil."""
    yield packaged.copy(tmp_path / "root")
    shutil.rmtree(tmp_path / "root")


@pytest.fixture(scope="session")
def cloned(packaged, tmp_path_factory):
    """The same libraries without the package, and what `cmake --install` gives from a clone, which is then deleted."""
    folder = tmp_path_factory.mktemp("cloned")
    try:
        system = packaged.copy(folder / "root")
        system.run("dpkg --purge wholetrace; rm -rf /home/*/*")
        system.prefix = "/opt/some where"
        clone = folder / "clone"
        subprocess.run(["git", "clone", "-q", ROOT.as_uri(), clone], check=True)
        subprocess.run([clone / "scripts/build"], check=True)
        subprocess.run(["cmake", "--install", clone / "build", "--prefix", system.prefix], check=True,
                       env=os.environ | {"DESTDIR": system.folder})
        shutil.rmtree(clone)
        yield system
    finally:
        shutil.rmtree(folder)


@pytest.fixture(params=["packaged", "cloned"])
def system(request):
    return request.getfixturevalue(request.param)
