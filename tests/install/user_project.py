"""A copy of examples/standalone outside the checkout, and what must hold of it however it gets Roost."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from unittest import mock

from stage import ROOT, Stage, http, metric

BUILD = Path(os.environ["BUILD"])
PROGRAMS = ("roost", "roost-monitor", "protoc-gen-roost")
# The Boost that this build found, which may be one that ./run unpacked.
BOOST = re.findall(r"^Boost_DIR:PATH=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[0]


class UserProject(Stage):
    def setUp(self) -> None:
        super().setUp()
        self.project = self.scratch / "my shop"
        self.built = self.project / "build"
        shutil.copytree(ROOT / "examples/standalone", self.project)

    def shell(self, *command: str | Path, succeeds: bool = True) -> str:
        done = subprocess.run(command, cwd=self.scratch, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, check=False)
        self.assertEqual(done.returncode == 0, succeeds, f"{command}\n{done.stdout[-6000:]}")
        return done.stdout

    def edit(self, name: str, old: str, new: str) -> None:
        text = (self.project / name).read_text()
        self.assertIn(old, text)
        (self.project / name).write_text(text.replace(old, new))

    def configure(self, *options: str) -> None:
        output = self.shell("cmake", "-S", self.project, "-B", self.built, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
                            *options)
        self.assertNotIn("CMake Warning", output)

    def build(self, *targets: str, succeeds: bool = True) -> str:
        return self.shell("cmake", "--build", self.built, "--target", *(targets or ["all"]), succeeds=succeeds)

    def compiler_of(self, name: str) -> list[str]:
        """The command that compiles one of the user's files, up to the names of its output and input."""
        entries = json.loads((self.built / "compile_commands.json").read_text())
        words = shlex.split(next(each["command"] for each in entries if Path(each["file"]) == self.project / name))
        return words[:words.index("-o")]

    def assert_no_flag_leaks(self) -> None:
        words = self.compiler_of("server.cpp")[1:]
        flags = [word for before, word in zip(["", *words], words) if "-isystem" not in (before, word)]
        # The standard, and what the packages of Roost's public dependencies ask for themselves.
        allowed = r"-std=gnu\+\+20|-pthread|-D(BOOST_ALL_NO_LIB|(FMT|SPDLOG|PROTOBUF|ABSL)_\w+)"
        self.assertEqual([flag for flag in flags if not re.fullmatch(allowed, flag)], [])
        self.assertEqual([word for word in words if word.endswith("/src")], [])

    def use_programs_in(self, directory: Path) -> None:
        self.enterContext(mock.patch.dict(os.environ, PROGRAMS=str(directory)))

    def assert_the_service_works(self, monitor_address: str) -> None:
        """It is registered, the monitor hears it, and it is called by name."""
        self.shell(self.built / "orders-test")
        server = self.serve(str(self.built / "orders-server"))
        self.until(lambda: metric(monitor_address, "roost_monitor_heartbeats_total") > 0)

        def watched() -> list[tuple[str, str]]:
            status = json.loads(http(monitor_address, "/roost.v1.Monitor/GetStatus", "{}")[1])
            return [(each["address"], each["state"]) for each in status.get("servers", [])]
        self.until(lambda: watched() == [(server.address, "SERVING")])
        self.assertEqual(self.run_program(str(self.built / "orders-client"), ROOST_LOG_LEVEL="error"), "750 cents\n")
        self.assertRegex(self.roost("ls"), rf"\nshop.Orders +{server.address} +SERVING")
        self.assertEqual(self.roost("call", "shop.Orders/Place", '{"units": 2}'), '{"total":{"cents":"500"}}\n')
        self.assertEqual(server.stop(), 0)

    def assert_it_runs_with(self, programs: Path) -> None:
        self.use_programs_in(programs)
        self.start_zookeeper()
        self.assert_the_service_works(self.monitor().address)

    def assert_imports_are_tracked(self) -> None:
        self.assertNotRegex(self.build(), "Generating|Building|Linking")
        self.edit("money.proto", "int64 cents = 1;", "int64 cents = 1;\n  string currency = 2;")
        self.assertIn("Generating code for orders.proto", self.build("orders_api"))
