"""Real programs and a real ZooKeeper, all on loopback, for one test."""

import json
import os
import re
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
ZOOKEEPER = str(ROOT / "tools/scripts/zookeeper.sh")
PATIENCE = 60
# No timeout may trip because the machine is slow.
PATIENT = {"ROOST_REGISTRY_WAIT": "30s", "ROOST_CONNECT_TIMEOUT": "30s", "ROOST_CALL_TIMEOUT": "30s",
           "ROOST_SESSION_TIMEOUT": "60s", "ROOST_WARM_UP": "0s", "ROOST_THREADS": "1"}


def program(name: str) -> str:
    return str(Path(os.environ["PROGRAMS"], name))


def http(address: str, path: str, body: str | None = None, **headers: str) -> tuple[int, str]:
    """A POST of JSON if there is a body, and otherwise a GET. The status is 0 if nothing answers."""
    named = {"content-type": "application/json"} | {key.replace("_", "-"): value for key, value in headers.items()}
    request = urllib.request.Request(f"http://{address}{path}", None if body is None else body.encode(), named)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=PATIENCE) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as failure:
        with failure:
            return failure.code, failure.read().decode()
    except OSError as failure:
        return 0, str(failure)


def metric(address: str, series: str) -> float:
    """The sum of the series that begin so."""
    lines = http(address, "/metrics")[1].splitlines()
    return sum(float(line.rsplit(" ", 1)[1]) for line in lines if line.startswith(series))


def zookeeper_serves(address: str) -> bool:
    host, port = address.split(":")
    try:
        with socket.create_connection((host, int(port)), timeout=0.5) as connection:
            connection.sendall(b"srvr")
            return b"Mode:" in connection.makefile("rb").read()
    except OSError:
        return False


class Process(subprocess.Popen[bytes]):
    address = ""

    def __init__(self, command: list[str], environment: dict[str, str], files: Path) -> None:
        self.files = files
        with open(files / "out", "wb") as out, open(files / "log", "wb") as log:
            super().__init__(["setpriv", "--pdeathsig", "KILL", *command], env=environment, stdin=subprocess.DEVNULL,
                             stdout=out, stderr=log)

    @property
    def out(self) -> str:
        return (self.files / "out").read_text()

    @property
    def log(self) -> str:
        return (self.files / "log").read_text()

    def status(self, field: str) -> int:
        """A number of /proc's, such as VmRSS in KiB."""
        return int(Path(f"/proc/{self.pid}/status").read_text().split(f"{field}:")[1].split()[0])

    def stop(self) -> int:
        self.terminate()
        return self.wait(PATIENCE)


class Stage(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = {key: value for key, value in os.environ.items() if not key.startswith("ROOST_")} | PATIENT
        self.processes: list[Process] = []
        self.zookeeper_address = self.reserve()
        self.environment["ROOST_REGISTRY"] = f"zk://{self.zookeeper_address}"

    def tearDown(self) -> None:
        for process in self.processes:
            process.kill()
            process.wait()
        for process in self.processes:
            self.assertNotIn("Sanitizer", process.log)

    def until(self, condition: Callable[[], Any]) -> Any:
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            if time.monotonic() > deadline:
                logs = "".join(f"--- {each.args!r}\n{each.log[-1500:]}" for each in self.processes[-12:])
                self.fail(f"it never held\n{logs}")
            time.sleep(0.02)
        return value

    def reserve(self) -> str:
        port = self.enterContext(socket.socket())
        port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        port.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{port.getsockname()[1]}"

    def write(self, name: str, contents: str) -> str:
        (self.scratch / name).write_bytes(contents.encode())
        return str(self.scratch / name)

    def launch(self, *command: str, **variables: str) -> Process:
        files = Path(tempfile.mkdtemp(dir=self.scratch))
        self.processes.append(Process(list(command), self.environment | variables, files))
        return self.processes[-1]

    def start_zookeeper(self) -> Process:
        process = self.launch(ZOOKEEPER, str(self.scratch / "zookeeper"), self.zookeeper_address.split(":")[1])
        self.until(lambda: zookeeper_serves(self.zookeeper_address))
        return process

    def serve(self, name: str, *flags: str, at: str = "", **variables: str) -> Process:
        """Returns once it is registered, or if it has nowhere to register, once it listens."""
        address = at or self.reserve()
        process = self.launch(program(name), *flags, "--listen", address, **variables)
        process.address = address
        registers = name != "roost" and variables.get("ROOST_REGISTRY") != "" and "ROOST_REGISTRY_WAIT" not in variables
        self.until(lambda: ("] registered /" if registers else "listening on") in process.log)
        return process

    def monitor(self, *flags: str, at: str = "") -> Process:
        process = self.serve("roost-monitor", "--idle", "1s", "--readmit-after", "2s", *flags, at=at)
        self.until(lambda: "--dry-run" in flags or "the elected monitor is" in process.log)
        return process

    def run_program(self, name: str, *words: str, status: int | None = 0, given: str = "", **variables: str) -> str:
        """Gives its standard output and then its standard error."""
        done = subprocess.run([program(name), *words], env=self.environment | variables, input=given.encode(),
                              capture_output=True, timeout=PATIENCE, check=False)
        text = done.stdout.decode() + done.stderr.decode()
        self.assertTrue(status is None or done.returncode == status, f"{words} gave {done.returncode}: {text}")
        return text

    def roost(self, *words: str, status: int | None = 0, given: str = "", **variables: str) -> str:
        return self.run_program("roost", *words, status=status, given=given, **variables)

    def report(self, *words: str, status: int | None = 0, **variables: str) -> Any:
        return json.loads(self.roost(*words, "--json", status=status, given="", **variables).splitlines()[0])

    def start_load(self, *words: str, **variables: str) -> Process:
        load = self.launch(program("roost"), "bench", "--json", "--for", "1h", *words, **variables)
        self.outlast_a_second_of(load)
        return load

    def outlast_a_second_of(self, load: Process) -> None:
        seconds = len(re.findall(r"\ds: calls=", load.log))
        self.until(lambda: len(re.findall(r"\ds: calls=", load.log)) > seconds)

    def finish_load(self, load: Process) -> Any:
        load.stop()
        return json.loads(load.out)
