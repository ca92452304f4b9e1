"""The rows for tails, overload, CPU time, memory and growth."""

import time
from dataclasses import replace
from functools import partial

from clients import Run
from contestants import Session
from processes import Failure, Unsupported, cores_used
from results import Check, Result, Row
from speed import LARGEST, MIB, PIPELINED, median

FLAT = 1.25  # How much a cost may grow and still be called flat: runs differ by nearly that.
MANY = 10_000
UNCAPPED = {"ROOST_MAX_CALLS_IN_FLIGHT": str(MANY)}


def capacity(session: Session, run: Run) -> float:
    return median(session.compare({"closed": run})["closed"])


def open_loop(run: Run, rate: float) -> Run:
    return replace(run, style="open", environment=run.environment | {"BENCH_RATE": f"{rate:.0f}"})


def at_load(figure: str, share: float | None, session: Session) -> tuple[str, dict[str, float]]:
    """At a share of gRPC's capacity, or else at 1,000 calls a second, with calls leaving on time and on ticks."""
    rate = share * capacity(session, replace(PIPELINED, contestant="grpc", warm_up=0.5)) if share else 1000
    pacings: dict[str, dict[str, str]] = {"": {}, " ticked": {"BENCH_TICKED": "1"}}
    runs = session.compare({who + pacing: open_loop(Run(32, 1, 1, environment=environment, contestant=who), rate)
                            for pacing, environment in pacings.items() for who in ("roost", "grpc")})
    if (answered := min(median(runs["roost" + pacing]) for pacing in pacings)) < 0.9 * rate:
        raise Failure(f"Roost answered {answered:.0f} of {rate:.0f} calls a second")
    # gRPC may answer none in time.
    return f"us at {rate:,.0f} calls/s", {who: median(each, figure) for who, each in runs.items() if median(each) != 0}


def latency(figure: str, share: float, session: Session) -> Result:
    unit, figures = at_load(figure, share, session)
    best = min(value for who, value in figures.items() if who.startswith("grpc"))
    return Result(unit, figures, [Check(figures["roost"] / best, "x grpc", 1, at_most=True)])


def cpu(share: float | None, session: Session) -> Result:
    """Calls that leave together share their wake-ups, so each pacing is compared apart, and the worse counts."""
    unit, figures = at_load("cpu_us", share, session)
    worse = max(figures[who.replace("grpc", "roost")] / figures[who] for who in figures if who.startswith("grpc"))
    return Result(unit, figures, [Check(worse, "x grpc", 1, at_most=True)])


def overload(handler: dict[str, str], session: Session) -> Result:
    """The deadline is short so that the backlog reaches it, and stops growing, within the warm-up."""
    closed = replace(PIPELINED, environment=handler | {"BENCH_WORK_US": "20"})
    peak = capacity(session, closed)
    hurried = replace(closed, environment=closed.environment | {"ROOST_CALL_TIMEOUT": "250ms"}, warm_up=0.75)
    useful = median(session.compare({"open": open_loop(hurried, 2 * peak)})["open"])
    return Result("calls/s", {"peak": peak, "offered": 2 * peak, "useful": useful},
                  [Check(useful / peak, "x peak", 0.8)])


def idle_cpu(session: Session) -> Result:
    run = Run(32, 64, 1)
    with session.serve(run) as served, session.hold_idle(run, served) as client:
        time.sleep(0.2)
        used = {name: 100 * cores_used([process], session.seconds)
                for name, process in (("server", served.processes[0]), ("client", client))}
    return Result("% of a core", used, [Check(max(used.values()), "% of a core", 0.1, at_most=True)])


def kilobytes_per_connection(session: Session, contestant: str) -> float:
    run = Run(32, 5000, 1, contestant=contestant)
    # The first connection pays for what is set up only once.
    with session.serve(run) as served, session.hold_idle(replace(run, connections=1), served):
        before = served.processes[0].resident_bytes()
        with session.hold_idle(run, served):
            time.sleep(session.seconds)
            return (served.processes[0].resident_bytes() - before) / run.connections / 1000


def connection_memory(session: Session) -> Result:
    figures = {}
    for contestant in ("roost", "grpc", *session.peers):
        try:
            figures[contestant] = kilobytes_per_connection(session, contestant)
        except Unsupported:
            if contestant not in session.peers:
                raise
    return Result("kB", figures, [Check(figures["roost"], " kB", 3, at_most=True)])


def memory_after_burst(session: Session) -> Result:
    """Connections that have carried such messages stay open, so closing them is not what frees it."""
    run, allowed = Run(LARGEST, 4, 1), 8
    with session.serve(run) as served:
        def resident() -> float:
            return served.processes[0].resident_bytes() / MIB

        before = resident()
        session.drive(run, served)
        with session.hold_idle(run, served):
            burst, deadline = resident(), time.monotonic() + 10
            while resident() > before + allowed and time.monotonic() < deadline:
                time.sleep(0.1)
            after = resident()
    return Result("MiB", {"before": before, "just after": burst, "within 10 s": after},
                  [Check(after - before, " MiB kept", allowed, at_most=True)])


def growth(few: Run, many: Run, contestants: tuple[str, ...], session: Session) -> Result:
    """Growth that bare shares is the kernel's."""
    def label(who: str, run: Run) -> str:
        return f"{who} at {run.connections * run.in_flight}"

    runs = session.compare({label(who, run): replace(run, contestant=who, environment=UNCAPPED)
                            for who in contestants for run in (few, many)})
    cost = {name: median(each, "cpu_us") for name, each in runs.items()}
    grew = {who: cost[label(who, many)] / cost[label(who, few)] for who in contestants}
    checks = [Check(grew["roost"], "x", FLAT, at_most=True)]
    if "bare" in grew:
        checks.append(Check(grew["roost"] / grew["bare"], "x bare's growth", FLAT, at_most=True))
    return Result("CPU us a call", cost, checks)


def two_loops(session: Session) -> Result:
    runs = session.compare({name: Run(32, loops, 256, "loops") for name, loops in (("one", 1), ("two", 2))})
    rates = {name: median(each) for name, each in runs.items()}
    return Result("calls/s", rates, [Check(rates["two"] / rates["one"], "x one", 1.8)])


CONNECTION_MEMORY = Row("memory per idle connection", connection_memory)

TAILS = [
    *(Row(f"{name} at {share:.0%} of gRPC's capacity", partial(take, share))
      for share in (0.1, 0.5, 0.8)
      for name, take in (("p50", partial(latency, "p50_us")), ("p99", partial(latency, "p99_us")),
                         ("p99.9", partial(latency, "p999_us")), ("CPU", partial(cpu)))),
    Row("CPU at 1,000 calls a second", partial(cpu, None)),
    Row("overload, coroutine handler", partial(overload, {})),
    Row("overload, pool handler", partial(overload, {"BENCH_POOL": "1"})),
    Row("CPU when idle", idle_cpu),
    Row("memory after a burst", memory_after_burst),
]

GROWTH = [
    Row("64 to 10,000 connections", partial(growth, Run(32, 64, 1), Run(32, MANY, 1, warm_up=2.5), ("roost", "bare"))),
    Row("10 to 10,000 calls in flight", partial(growth, Run(32, 1, 10), Run(32, 1, MANY), ("roost",))),
    Row("two loops", two_loops),
]
