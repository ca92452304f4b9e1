#!/usr/bin/env python3
"""Runs echo-roost beside gRPC and bare Asio on each workload, and prints the ratios."""

import argparse
import os
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from contestants import Contestant, Load, Measurement, measure, tls_environment


@dataclass(frozen=True)
class Workload:
    name: str
    load: Load
    style: str
    polling: bool = True  # False turns Roost's polling off.
    tls: bool = False
    protocol: str = "roost"  # Of Roost's client.
    least_ratio: float = 0  # Of Roost's rate to gRPC's.
    least_of_bare: float = 0
    most_p99_us: float = 0


WORKLOADS = [
    Workload("one call at a time", Load(32, 1, 1), "async", least_ratio=3),
    Workload("one call at a time, no polling", Load(32, 1, 1), "async", polling=False),
    Workload("one blocking caller", Load(32, 1, 1), "sync"),
    Workload("pipelined", Load(32, 1, 256), "async", least_ratio=20),
    Workload("64 blocking threads", Load(32, 1, 64), "sync"),
    Workload("4 KiB", Load(4096, 1, 64), "async"),
    Workload("many connections", Load(32, 64, 1), "async"),
    Workload("1 MiB", Load(1 << 20, 1, 4), "async"),
    Workload("1 MiB attachment", Load(1 << 20, 1, 4), "attachment"),
    Workload("oneway", Load(32, 1, 256), "oneway"),
    Workload("stream", Load(32, 1, 1), "stream", least_ratio=5),
    Workload("small beside 16 MiB", Load(16 << 20, 1, 2), "beside", most_p99_us=5000),
    Workload("TLS, pipelined", Load(32, 1, 256), "async", tls=True, least_ratio=20),
    Workload("TLS, 1 MiB", Load(1 << 20, 1, 4), "async", tls=True),
    Workload("gRPC wire, from h2load", Load(32, 4, 64), "grpc", least_ratio=4),
    Workload("gRPC wire, pipelined", Load(32, 1, 256), "async", protocol="grpc"),
    Workload("gRPC wire, 1 MiB", Load(1 << 20, 1, 4), "async", protocol="grpc"),
    Workload("gRPC wire, stream", Load(32, 1, 1), "stream", protocol="grpc"),
    Workload("HTTP/JSON, from h2load", Load(32, 64, 1), "http", least_of_bare=0.9),
]

# The nearest that the others have to each of Roost's styles. With none, they sit the row out.
NEAREST_STYLE = {
    "grpc": {"async": "async", "sync": "sync", "attachment": "async", "oneway": "async", "stream": "stream",
             "grpc": "grpc"},
    "bare": {"async": "async", "sync": "sync", "attachment": "async", "http": "http"},
}


def contestants(arguments: argparse.Namespace, workload: Workload, scratch: Path) -> list[Contestant]:
    shared = tls_environment(scratch) if workload.tls else {}
    own = {"ROOST_PROTOCOL": workload.protocol} | ({} if workload.polling else {"ROOST_POLL_WINDOW": "0s"})
    if workload.polling and workload.load.connections * workload.load.in_flight == 1:
        shared["BARE_POLL"] = "1"
    if workload.style == "http":
        shared["BARE_HTTP"] = "1"
    entered = [Contestant("roost", arguments.programs / "echo-roost", workload.style, shared | own)]
    for name, styles in NEAREST_STYLE.items():
        if workload.style in styles and (name != "bare" or (not workload.tls and workload.protocol == "roost")):
            entered.append(Contestant(name, arguments.programs / f"echo-{name}", styles[workload.style], shared))
    return entered + [Contestant(program.name, program, workload.style, shared) for program in arguments.peer]


def median_run(runs: list[Measurement]) -> Measurement:
    middle = statistics.median_low(run.rate for run in runs)
    return next(run for run in runs if run.rate == middle)


def report(workload: Workload, medians: dict[str, Measurement]) -> bool:
    """Prints the workload's row, and returns whether Roost met its target."""
    roost, grpc, bare = medians.pop("roost"), medians.pop("grpc", None), medians.pop("bare", None)
    cells = [
        f"{roost.rate:11,.0f}",
        f"{grpc.rate:10,.0f}" if grpc else f"{'-':>10}",
        f"{bare.rate:11,.0f}" if bare else f"{'-':>11}",
        f"{roost.rate / grpc.rate:8.1f}" if grpc else f"{'-':>8}",
        f"{roost.rate / bare.rate:9.0%}" if bare else f"{'-':>9}",
        f"{roost.p50_us:9.1f}{roost.p99_us:9.1f}" if roost.p99_us else f"{'-':>9}{'-':>9}",
        *(f"  {roost.rate / peer.rate:.1f}x {name} ({peer.rate:,.0f})" for name, peer in medians.items()),
    ]
    met, target = True, ""
    if grpc and workload.least_ratio:
        met, target = roost.rate >= workload.least_ratio * grpc.rate, f"{workload.least_ratio:g}x"
    if bare and workload.least_of_bare:
        met, target = roost.rate >= workload.least_of_bare * bare.rate, f"{workload.least_of_bare:.0%} of bare"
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
    parser.add_argument("--peer", type=Path, action="append", default=[], metavar="PROGRAM",
                        help="also run an outside program that has the same command line and those workloads' styles")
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
    with tempfile.TemporaryDirectory() as scratch:
        for workload in workloads:
            runs: dict[str, list[Measurement]] = {}
            for contestant in contestants(arguments, workload, Path(scratch)) * arguments.rounds:
                measured = measure(contestant, workload.load, arguments.seconds, cores, Path(scratch))
                runs.setdefault(contestant.name, []).append(measured)
            missed |= not report(workload, {name: median_run(measured) for name, measured in runs.items()})
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
