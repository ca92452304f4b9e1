"""The rows that compare rates in a closed loop."""

import statistics
from dataclasses import replace

from clients import Measurement, Run
from contestants import Session
from results import Check, Result, Row

KIB, MIB = 1 << 10, 1 << 20
LARGEST = 16 * MIB - 16  # The size limit covers the field's tag and length too.
PIPELINED = Run(32, 1, 256)
GRPC_WIRE = {"ROOST_PROTOCOL": "grpc"}
NO_POLLING = {"ROOST_POLL_WINDOW": "0s"}


def median(runs: list[Measurement], figure: str = "rate") -> float:
    return float(statistics.median(getattr(run, figure) for run in runs))


def latency(runs: list[Measurement]) -> dict[str, float]:
    return {name: median(runs, f"{name}_us") for name in ("p50", "p99") if runs[0].p99_us}


def race(name: str, run: Run, times: float, of_bare: float, grpc: str, bare: str, peers: bool) -> Row:
    """`grpc` and `bare` are their nearest styles. With none, they sit the row out."""
    if run.connections * run.in_flight == 1 and run.environment != NO_POLLING:
        run = replace(run, environment=run.environment | {"BARE_POLL": "1"})

    def take(session: Session) -> Result:
        styles = {"roost": run.style, "grpc": grpc, "bare": bare} | {peer: run.style for peer in session.peers if peers}
        measured = session.compare({who: replace(run, contestant=who, style=style)
                                    for who, style in styles.items() if style})
        rates = {who: median(runs) for who, runs in measured.items()}
        rivals = sorted((who for who in rates if who not in ("roost", "bare")), key=lambda who: -rates[who])
        targets = {best: times for best in rivals[:1]} | ({"bare": of_bare} if bare else {})
        checks = [Check(rates["roost"] / rates[who], f"x {who}", target) for who, target in targets.items()]
        return Result("calls/s", rates, checks, latency(measured["roost"]))
    return Row(name, take)


def core(name: str, run: Run, times: float, grpc: str = "async", bare: str = "async") -> Row:
    """Against the best peer in the run."""
    return race(name, replace(run, warm_up=0.5), times, 0.9, grpc, bare, peers=True)


def wide(name: str, run: Run, grpc: str | None = None, bare: str = "") -> Row:
    """Against gRPC, in the same style unless another is given."""
    if run.size >= 64 * KIB:  # gRPC takes time to widen its windows.
        run = replace(run, warm_up=0.5)
    return race(name, run, 2, 0.85, run.style if grpc is None else grpc, bare, peers=False)


def small_beside_large(session: Session) -> Result:
    runs = session.compare({"roost": Run(16 * MIB, 1, 2, "beside")})["roost"]
    p99_ms = median(runs, "p99_us") / 1000 if median(runs) else 1000 * session.seconds
    return Result("calls/s", {"roost": median(runs)}, [Check(p99_ms, " ms at p99", 5, at_most=True)], latency(runs))


def metrics(session: Session) -> Result:
    """The effect is smaller than the drift between rounds, so each run is compared with its neighbour."""
    runs = session.compare({"on": PIPELINED, "off": replace(PIPELINED, environment={"ROOST_METRICS": "false"})},
                           more_rounds=3)
    kept = statistics.median(on.rate / off.rate for on, off in zip(runs["on"], runs["off"]))
    return Result("calls/s", {name: median(each) for name, each in runs.items()}, [Check(kept, "x off", 0.95)])


HTTP = Run(32, 64, 1, "http", {"BARE_HTTP": "1"})
H2 = Run(32, 4, 64, "grpc")

CORE = [
    core("one call at a time", Run(32, 1, 1), 2),
    core("one call at a time, no polling", Run(32, 1, 1, environment=NO_POLLING), 2),
    core("one blocking caller", Run(32, 1, 1, "sync"), 2.5, grpc="sync", bare="sync"),
    core("pipelined", PIPELINED, 15),
    core("64 blocking threads", Run(32, 1, 64, "sync"), 2.2, grpc="sync", bare="sync"),
    core("4 KiB", Run(4 * KIB, 1, 64), 3),
    core("many connections", Run(32, 64, 1), 1.2),
    core("1 MiB", Run(MIB, 1, 4), 1),
    core("1 MiB attachment", Run(MIB, 1, 4, "attachment"), 1.3),
    core("gRPC wire, from h2load", H2, 3, grpc="grpc", bare=""),
    core("HTTP/JSON, from h2load", HTTP, 1.5, grpc="", bare="http"),
]

WIDE = [
    wide("callbacks", Run(32, 1, 256, "callback"), grpc="async"),
    wide("futures", Run(32, 1, 256, "future")),
    wide("8 blocking threads", Run(32, 1, 8, "sync"), bare="sync"),
    wide("pool handler, one call at a time", Run(32, 1, 1, environment={"BENCH_POOL": "1"})),
    wide("pool handler, pipelined", replace(PIPELINED, environment={"BENCH_POOL": "1"})),
    wide("oneway", Run(32, 1, 256, "oneway"), grpc="async"),
    wide("server stream", Run(32, 1, 1, "stream")),
    wide("client stream", Run(32, 1, 1, "upload")),
    wide("two-way stream, ping-pong", Run(32, 1, 1, "ping-pong"), bare="async"),
    wide("two-way stream, pipelined", Run(32, 1, 1, "duplex")),
    wide("64 KiB attachment", Run(64 * KIB, 1, 16, "attachment"), grpc="async", bare="async"),
    wide("1 MiB file", Run(MIB, 1, 4, "file"), bare="async"),
    Row("small beside 16 MiB", small_beside_large),
    wide("TLS, pipelined", replace(PIPELINED, tls=True)),
    wide("TLS, 1 MiB", Run(MIB, 1, 4, tls=True)),
    wide("gzip, 4 KiB of text", Run(4 * KIB, 1, 64, environment={"ROOST_GZIP": "true", "BENCH_TEXT": "1"})),
    wide("interceptors and tracing", replace(PIPELINED, environment={"BENCH_TRACED": "1"})),
    wide("gRPC client, pipelined", replace(PIPELINED, environment=GRPC_WIRE)),
    wide("gRPC client, 1 MiB", Run(MIB, 1, 4, environment=GRPC_WIRE), bare="async"),
    wide("gRPC client, server stream", Run(32, 1, 1, "stream", GRPC_WIRE)),
    *(wide(f"message, {name}", run, bare="async") for name, run in {
        "empty": Run(0, 1, 256),
        "32 B": replace(PIPELINED, warm_up=0.5),
        "4 KiB": Run(4 * KIB, 1, 64, warm_up=0.5),
        "64 KiB": Run(64 * KIB, 1, 16),
        "1 MiB": Run(MIB, 1, 4),
        "16 MiB": Run(LARGEST, 1, 2),
        "nested": Run(0, 1, 64, environment={"BENCH_NESTED": "1"}),
    }.items()),
    wide("roost bench", Run(32, 1, 256, "cli"), grpc="async"),
    Row("metrics", metrics),
]

BY_NAME = [
    wide("through ZooKeeper", replace(PIPELINED, by_name=True)),
    wide("roost proxy, gRPC in", replace(H2, by_name=True, proxied=True)),
    wide("roost proxy, HTTP/JSON in", replace(HTTP, by_name=True, proxied=True), grpc="", bare="http"),
]
