"""Runs the contestants: each server on one core, and its client on another."""

import os
import select
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from clients import H2LOAD_STYLES, METHOD, Measurement, Run, client_command, read_output
from processes import Failure, Process, Unsupported, accepts, cores_used, free_port, tls_environment, zookeeper

# With these, glibc does not map and unmap each large message. Roost must do without.
TUNED_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}


@dataclass(frozen=True)
class Served:
    port: int
    processes: list[Process]  # The server, and then any proxy.
    environment: dict[str, str]


class Session(ExitStack):
    """What the rows of one benchmark share."""

    def __init__(self, directory: Path, peers: list[Path], seconds: float, rounds: int) -> None:
        super().__init__()
        self.peers = [peer.name for peer in peers]
        self.programs = {name: directory / f"echo-{name}" for name in ("roost", "grpc", "bare")}
        self.programs |= {peer.name: peer.resolve() for peer in peers}
        self.cli = directory / "roost"
        self.seconds, self.rounds = seconds, rounds
        self.cores = sorted(os.sched_getaffinity(0))[:2]
        self.scratch = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.compared: list[dict[str, list[Measurement]]] = []  # By the repr of each run.

    @cached_property
    def zookeeper_port(self) -> int:
        return self.enter_context(zookeeper(self.scratch / "zookeeper", self.cores))

    def answers(self, where: str) -> bool:
        with Process([self.cli, "call", where, METHOD, "{}"], self.cores, {}) as call:
            return call.child.wait() == 0

    @contextmanager
    def serve(self, run: Run) -> Iterator[Served]:
        environment = {"BENCH_WARM_UP": str(run.warm_up)} | run.environment
        if run.tls:
            environment |= tls_environment(self.scratch)
        if run.by_name and run.contestant == "roost":  # A root of its own, since a killed server stays listed.
            environment["ROOST_REGISTRY"] = f"zk://127.0.0.1:{self.zookeeper_port}/{time.monotonic_ns()}"
        registry = environment.get("ROOST_REGISTRY", "")
        with ExitStack() as stack:
            def start(*words: object) -> Process:
                return stack.enter_context(Process(words, self.cores[:1], environment))

            port = free_port()
            processes = [start(self.programs[run.contestant], "server", port)]
            processes[0].wait_until(lambda: accepts(port))
            if registry:
                processes[0].wait_until(lambda: self.answers(f"--registry={registry}"))
            if registry and run.proxied:
                port = free_port()
                processes.append(start(self.cli, "proxy", "--listen", f"127.0.0.1:{port}", "--registry", registry))
                processes[1].wait_until(lambda: accepts(port) and self.answers(f"127.0.0.1:{port}"))
            yield Served(port, processes, environment)

    def start_client(self, run: Run, served: Served) -> Process:
        command = client_command(run, self.programs[run.contestant], served.port, self.seconds, self.scratch)
        return Process(command, self.cores if run.style == "loops" else self.cores[-1:], served.environment)

    def drive(self, run: Run, served: Served) -> Measurement:
        with self.start_client(run, served) as client:
            time.sleep(run.warm_up + 0.1 * self.seconds)  # A margin, since its clock starts a little after ours.
            cores = cores_used([client, *served.processes], 0.8 * self.seconds)
            return replace(read_output(run, client.output(patience=30), self.seconds), cores=cores)

    @contextmanager
    def hold_idle(self, run: Run, served: Served) -> Iterator[Process]:
        """A client that has made one call on each of its connections."""
        with self.start_client(replace(run, style="idle"), served) as client:
            client.wait_until(lambda: bool(select.select([client.child.stdout], [], [], 0)[0]), patience=120)
            if client.child.stdout is None or client.child.stdout.readline() != "idle\n":
                client.output(patience=5)
            if served.processes[0].open_files() < run.connections:
                raise client.failure("did not keep its connections open")
            yield client

    def measure(self, run: Run) -> Measurement:
        tuning = {} if run.contestant == "roost" else TUNED_MALLOC
        with self.serve(replace(run, environment=tuning | run.environment)) as served:
            return self.drive(run, served)

    def interleave(self, runs: dict[str, Run], rounds: int) -> dict[str, list[Measurement]]:
        """An outside peer sits out if it lacks the style, or cannot serve h2load."""
        measured: dict[str, list[Measurement]] = {name: [] for name in runs}
        for _ in range(rounds):
            for name in list(measured):
                try:
                    measured[name].append(self.measure(runs[name]))
                except Failure as failure:
                    unable = isinstance(failure, Unsupported) or runs[name].style in H2LOAD_STYLES
                    if name not in self.peers or measured[name] or not unable:
                        raise
                    del measured[name]
        return measured

    def compare(self, runs: dict[str, Run], more_rounds: int = 1) -> dict[str, list[Measurement]]:
        """Runs that were interleaved for an earlier row are not repeated."""
        for earlier in self.compared:
            if all(repr(run) in earlier for run in runs.values()):
                return {name: earlier[repr(run)] for name, run in runs.items()}
        measured = self.interleave(runs, self.rounds * more_rounds)
        self.compared.append({repr(runs[name]): each for name, each in measured.items()})
        return measured
