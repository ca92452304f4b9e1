"""Starts the benchmark's processes, and reads what they use."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path


class Failure(Exception):
    """A run that gave no figure."""


class Unsupported(Failure):
    """The program does not have that style."""


class Process:
    """A child on the given cores, until its `with` block ends."""

    def __init__(self, words: Sequence[object], cores: Sequence[int], environment: Mapping[str, str]) -> None:
        # The caller's own settings could change the figures, or name a real registry.
        inherited = {name: value for name, value in os.environ.items()
                     if not name.startswith(("ROOST_", "BENCH_", "BARE_", "MALLOC_"))}
        self.name = Path(str(words[0])).name
        self.log = tempfile.TemporaryFile("w+", errors="replace")
        self.child = subprocess.Popen(["taskset", "-c", ",".join(map(str, cores)), *map(str, words)], text=True,
                                      env=inherited | dict(environment), stdin=subprocess.PIPE,
                                      stdout=subprocess.PIPE, stderr=self.log)

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        with self.child, self.log:
            self.child.kill()

    def failure(self, what: str) -> Failure:
        self.log.seek(0)
        kind = Unsupported if self.child.poll() == 2 else Failure
        return kind(f"{self.name} {what.strip()} {self.log.read()[-300:].strip()}".strip())

    def output(self, patience: float) -> str:
        """Waits for it to end well."""
        try:
            text = self.child.communicate(timeout=patience)[0]
        except subprocess.TimeoutExpired:
            raise self.failure("did not end") from None
        if self.child.returncode != 0:
            raise self.failure(f"exited with {self.child.returncode}: {text[-300:]}")
        return text

    def wait_until(self, ready: Callable[[], bool], patience: float = 30) -> None:
        deadline = time.monotonic() + patience
        while not ready():
            if self.child.poll() is not None or time.monotonic() > deadline:
                raise self.failure("did not get ready")
            time.sleep(0.01)

    def cpu_seconds(self) -> float:
        """Linux's clock of the process, as clock_getcpuclockid names it. /proc counts only in steps of 10 ms."""
        return time.clock_gettime(~self.child.pid << 3 | 2)

    def resident_bytes(self) -> int:
        rollup = Path(f"/proc/{self.child.pid}/smaps_rollup").read_text()
        return int(rollup.split("Rss:")[1].split()[0]) * 1024

    def open_files(self) -> int:
        return len(os.listdir(f"/proc/{self.child.pid}/fd"))


def cores_used(processes: Sequence[Process], seconds: float) -> float:
    """Their CPU time from now, as a number of cores."""
    began, before = time.monotonic(), sum(process.cpu_seconds() for process in processes)
    time.sleep(seconds)
    return (sum(process.cpu_seconds() for process in processes) - before) / (time.monotonic() - began)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def zookeeper(directory: Path, cores: Sequence[int]) -> Iterator[int]:
    """A private one, and its port."""
    def serving() -> bool:
        try:
            with socket.create_connection(("127.0.0.1", port), timeout=1) as probe:
                probe.sendall(b"srvr")
                return b"Mode:" in probe.makefile("rb").read()
        except OSError:
            return False

    port = free_port()
    with Process([Path(__file__).parents[2] / "tools/scripts/zookeeper.sh", directory, port], cores, {}) as process:
        process.wait_until(serving, patience=60)
        yield port


def tls_environment(scratch: Path) -> dict[str, str]:
    """Every contestant takes its certificate from Roost's variables."""
    certificate, key = scratch / "certificate.pem", scratch / "key.pem"
    if not certificate.exists():
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=bench.Echo",
                        "-addext", "subjectAltName=DNS:bench.Echo", "-out", str(certificate), "-keyout", str(key)],
                       capture_output=True, check=True)
    return {"ROOST_TLS_CERTIFICATE": str(certificate), "ROOST_TLS_KEY": str(key), "ROOST_TLS_CA": str(certificate),
            "ROOST_TLS_CLIENT_CERTIFICATES": "ignored"}
