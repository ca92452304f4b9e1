#!/usr/bin/env python3
"""Runs echo-roost beside gRPC and bare Asio on each workload, and prints the ratios."""

import argparse
import os
import socket
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Workload:
    name: str
    size: int
    connections: int
    in_flight: int
    style: str
    polling: bool = True  # False turns Roost's polling off.
    least_ratio: float = 0  # Of Roost's rate to gRPC's.
    most_p99_us: float = 0

    def lone_caller(self) -> bool:
        return self.connections * self.in_flight == 1


@dataclass(frozen=True)
class Contestant:
    name: str
    program: Path
    style: str
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Measurement:
    rate: float
    p50_us: float
    p99_us: float


WORKLOADS = [
    Workload("one call at a time", 32, 1, 1, "async", least_ratio=3),
    Workload("one call at a time, no polling", 32, 1, 1, "async", polling=False),
    Workload("one blocking caller", 32, 1, 1, "sync"),
    Workload("pipelined", 32, 1, 256, "async", least_ratio=20),
    Workload("64 blocking threads", 32, 1, 64, "sync"),
    Workload("4 KiB", 4096, 1, 64, "async"),
    Workload("many connections", 32, 64, 1, "async"),
    Workload("1 MiB", 1 << 20, 1, 4, "async"),
    Workload("1 MiB attachment", 1 << 20, 1, 4, "attachment"),
    Workload("oneway", 32, 1, 256, "oneway"),
    Workload("stream", 32, 1, 1, "stream", least_ratio=5),
    Workload("small beside 16 MiB", 16 << 20, 1, 2, "beside", most_p99_us=5000),
]

# The nearest that the others have to each of Roost's styles. With none, they sit the row out.
NEAREST_STYLE = {
    "grpc": {"async": "async", "sync": "sync", "attachment": "async", "oneway": "async", "stream": "stream"},
    "bare": {"async": "async", "sync": "sync", "attachment": "async"},
}


def contestants(directory: Path, workload: Workload) -> list[Contestant]:
    bare_polls = workload.polling and workload.lone_caller()
    settings = {} if workload.polling else {"ROOST_POLL_WINDOW": "0s"}
    return [Contestant("roost", directory / "echo-roost", workload.style, settings)] + [
        Contestant(name, directory / f"echo-{name}", styles[workload.style], {"BARE_POLL": "1"} if bare_polls else {})
        for name, styles in NEAREST_STYLE.items() if workload.style in styles
    ]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_for_port(port: int, server: "subprocess.Popen[bytes]") -> None:
    deadline = time.monotonic() + 10
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.01)
    sys.exit(f"{server.args!r} did not start listening")


def measure(contestant: Contestant, workload: Workload, seconds: float, cores: list[int]) -> Measurement:
    port = free_port()
    environment = os.environ | contestant.environment

    def command(core: int, *arguments: object) -> list[str]:
        return [str(word) for word in ("taskset", "-c", core, contestant.program, *arguments)]

    with subprocess.Popen(command(cores[0], "server", port), env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for_port(port, server)
            shape = (workload.size, workload.connections, workload.in_flight, seconds, contestant.style)
            client = subprocess.run(command(cores[-1], "client", port, *shape), env=environment, text=True,
                                    capture_output=True, timeout=seconds + 30, check=False)
        finally:
            server.kill()
    if client.returncode != 0:
        sys.exit(f"{contestant.name} failed on '{workload.name}': {client.stdout}{client.stderr}")
    rate, p50_us, p99_us, _errors = map(float, client.stdout.split())
    return Measurement(rate, p50_us, p99_us)


def median_run(runs: list[Measurement]) -> Measurement:
    middle = statistics.median_low(run.rate for run in runs)
    return next(run for run in runs if run.rate == middle)


def report(workload: Workload, medians: dict[str, Measurement]) -> bool:
    """Prints the workload's row, and returns whether Roost met its target."""
    roost, grpc, bare = medians["roost"], medians.get("grpc"), medians.get("bare")
    cells = [
        f"{roost.rate:11,.0f}",
        f"{grpc.rate:10,.0f}" if grpc else f"{'-':>10}",
        f"{bare.rate:11,.0f}" if bare else f"{'-':>11}",
        f"{roost.rate / grpc.rate:8.1f}" if grpc else f"{'-':>8}",
        f"{roost.rate / bare.rate:9.0%}" if bare else f"{'-':>9}",
        f"{roost.p50_us:9.1f}{roost.p99_us:9.1f}",
    ]
    met, target = True, ""
    if grpc and workload.least_ratio:
        met, target = roost.rate >= workload.least_ratio * grpc.rate, f"{workload.least_ratio:g}x"
    if workload.most_p99_us:
        met, target = 0 < roost.p99_us < workload.most_p99_us, f"p99 under {workload.most_p99_us:g} us"
    verdict = f"  {'meets' if met else 'MISSES'} {target}" if target else ""
    print(f"{workload.name:31}{''.join(cells)}{verdict}", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the directory of echo-roost, echo-grpc and echo-bare")
    parser.add_argument("--seconds", type=float, default=2, help="the length of each run (default: 2)")
    parser.add_argument("--rounds", type=int, default=3, help="interleaved runs of each contestant (default: 3)")
    parser.add_argument("--only", default="", help="run only the workloads whose names contain this")
    arguments = parser.parse_args()
    workloads = [workload for workload in WORKLOADS if arguments.only in workload.name]
    if not workloads or arguments.rounds < 1:
        parser.error("there is nothing to run")
    cores = sorted(os.sched_getaffinity(0))[:2]

    print(f"Calls a second; server on core {cores[0]}, client on core {cores[-1]}; "
          f"the median of {arguments.rounds} runs of {arguments.seconds:g} s.\n")
    print(f"{'workload':31}{'Roost':>11}{'gRPC':>10}{'bare':>11}{'x gRPC':>8}{'of bare':>9}"
          f"{'p50 us':>9}{'p99 us':>9}")
    missed = False
    for workload in workloads:
        runs: dict[str, list[Measurement]] = {}
        for _ in range(arguments.rounds):
            for contestant in contestants(arguments.programs, workload):
                runs.setdefault(contestant.name, []).append(measure(contestant, workload, arguments.seconds, cores))
        missed |= not report(workload, {name: median_run(measured) for name, measured in runs.items()})
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
