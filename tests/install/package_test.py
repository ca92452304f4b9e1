"""The Debian package is installed, used and removed. It must be run by on_overlay.sh."""

import os
import re
import shlex
import unittest
from pathlib import Path

from user_project import BUILD, PROGRAMS, UserProject

UNIT = Path("/usr/lib/systemd/system/roost-monitor.service")
SETTINGS = Path("/etc/roost/monitor.toml")


def located(path: str) -> str:
    """Follows links among its directories only, since a link and its target may be in two packages."""
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


class Package(UserProject):
    def setUp(self) -> None:
        super().setUp()
        self.assertIn("/run/overlay/usr", self.shell("findmnt", "/usr", "--output", "OPTIONS", "--notruncate"))
        self.package = max(BUILD.glob("roost_*.deb"), key=os.path.getmtime)

    def apt(self, *words: str | Path) -> str:
        return self.shell("apt-get", "--yes", "--no-install-recommends", *words)

    def files_in_use(self) -> set[str]:
        """All that CMake, the compiler, the linker and the loader read from /usr."""
        records = [*self.built.rglob("*.d"), *self.built.rglob("link.txt"), *self.built.rglob("build.make"),
                   self.built / "CMakeFiles/Makefile.cmake"]
        text = "".join(record.read_text() for record in records)
        text += self.shell("ldd", self.built / "orders-server", *(f"/usr/bin/{name}" for name in PROGRAMS))
        paths = set(re.findall(r"(?<![\w/])/(?:usr|lib)/[\w+./-]+", text))
        return {name for path in paths if os.path.isfile(path) for name in (located(path), os.path.realpath(path))}

    def assert_its_dependencies_suffice(self) -> None:
        """This machine has much more, so apt is asked what a machine with nothing would get."""
        plan = self.apt("install", "--simulate", "-o", "Dir::State::status=/dev/null", self.package,
                        "g++", "cmake", "make", "coreutils")
        brought = set(re.findall(r"^Inst (\S+)", plan, re.MULTILINE))
        files = self.files_in_use()
        names = {os.path.basename(path) for path in files}
        owners = {located(path): listing.stem.split(":")[0]
                  for listing in Path("/var/lib/dpkg/info").glob("*.list")
                  for path in listing.read_text().splitlines() if os.path.basename(path) in names}
        used = {owners.get(path, path) for path in files if path in owners or not os.path.islink(path)}
        self.assertLessEqual({"roost", "libprotobuf-dev", "protobuf-compiler", "libzookeeper-mt2"}, used)
        self.assertEqual(used - brought, set())

    def start_the_unit(self) -> str:
        """Does what systemd would, but with this test's addresses."""
        self.assertEqual(self.shell("systemd-analyze", "verify", UNIT), "")
        self.assertRegex(UNIT.read_text(), "(?m)^DynamicUser=yes$")
        address = self.reserve()
        SETTINGS.write_text(SETTINGS.read_text().replace("127.0.0.1:2181", self.zookeeper_address)
                            .replace("127.0.0.1:7100", address))
        command = shlex.split(re.findall(r"(?m)^ExecStart=(.*)", UNIT.read_text())[0])
        monitor = self.launch("setpriv", "--reuid", "nobody", "--regid", "nogroup", "--clear-groups",
                              "--pdeathsig", "KILL", "env", "--unset", "ROOST_REGISTRY", *command)
        self.until(lambda: f"the elected monitor is {address}" in monitor.log)
        return address

    def test_its_whole_life(self) -> None:
        self.apt("install", "--no-remove", self.package)
        self.configure()
        self.assertRegex((self.built / "CMakeCache.txt").read_text(), "roost_DIR:PATH=/usr/lib/")
        self.assert_no_flag_leaks()
        self.build()
        self.assert_its_dependencies_suffice()

        self.use_programs_in(Path("/usr/bin"))
        self.start_zookeeper()
        self.assert_the_service_works(self.start_the_unit())

        edited = SETTINGS.read_text()
        self.shell("dpkg", "--install", self.package)
        self.apt("remove", "roost")
        self.assertEqual(SETTINGS.read_text(), edited)
        self.apt("purge", "roost")
        for path in (SETTINGS.parent, UNIT, Path("/usr/bin/roost"), Path("/usr/include/roost")):
            self.assertFalse(path.exists(), path)


if __name__ == "__main__":
    unittest.main()
