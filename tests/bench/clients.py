"""The command line of each kind of client, and what its output says."""

import base64
import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from processes import Failure

# The styles in which h2load is the client. In the style "cli", `roost bench` is.
H2LOAD_STYLES = ("grpc", "http")
METHOD = "bench.Echo/Say"


@dataclass(frozen=True)
class Run:
    """One contestant on one workload."""
    size: int
    connections: int
    in_flight: int
    style: str = "async"
    environment: dict[str, str] = field(default_factory=dict)
    contestant: str = "roost"
    warm_up: float = 0.2
    tls: bool = False
    by_name: bool = False
    proxied: bool = False


@dataclass(frozen=True)
class Measurement:
    rate: float
    p50_us: float = 0
    p99_us: float = 0
    p999_us: float = 0
    cores: float = 0  # Of the client and the server together.

    @property
    def cpu_us(self) -> float:
        return 1e6 * self.cores / self.rate if self.rate else 0


def echo_body(style: str, size: int) -> bytes:
    """A request of under 128 bytes, which is also its reply."""
    if style == "grpc":
        return b"\0%s\n%c%s" % ((size + 2).to_bytes(4, "big"), size, bytes(range(size)))
    return b'{"data":"%s"}' % base64.b64encode(bytes(range(size)))


def h2load_command(run: Run, port: int, seconds: float, scratch: Path) -> list[object]:
    (scratch / "body").write_bytes(echo_body(run.style, run.size))
    headers = (["content-type: application/json", "connect-timeout-ms: 3000"] if run.style == "http" else
               ["content-type: application/grpc", "te: trailers", "grpc-timeout: 3S"])
    return ["h2load", *(["--h1"] if run.style == "http" else []), "-c", run.connections, "-m", run.in_flight,
            "--warm-up-time", f"{run.warm_up * 1000:.0f}ms", "-D", f"{seconds * 1000:.0f}ms", "-d", scratch / "body",
            *(f"--header={header}" for header in headers), f"http://127.0.0.1:{port}/{METHOD}"]


def client_command(run: Run, program: Path, port: int, seconds: float, scratch: Path) -> list[object]:
    if run.style in H2LOAD_STYLES:
        return h2load_command(run, port, seconds, scratch)
    if run.style == "cli":  # It has no warm-up, so that time counts too.
        return [program.with_name("roost"), "bench", f"127.0.0.1:{port}", METHOD, echo_body("http", run.size).decode(),
                "--concurrency", run.in_flight, "--for", f"{(run.warm_up + seconds) * 1000:.0f}ms", "--json"]
    return [program, "client", port, run.size, run.connections, run.in_flight, seconds, run.style]


def read_h2load(output: str, reply_size: int, seconds: float) -> Measurement:
    """A gRPC error has the HTTP status 200, so it is the bytes of the replies that show success."""
    counts = re.search(r"([1-9]\d*) succeeded, 0 failed, 0 errored.*\((\d+)\) data", output, re.DOTALL)
    if not counts or int(counts[2]) < 0.99 * int(counts[1]) * reply_size:
        raise Failure(f"h2load did not get its replies: {output[-600:]}")
    return Measurement(int(counts[1]) / seconds)


def read_output(run: Run, output: str, seconds: float) -> Measurement:
    if run.style in H2LOAD_STYLES:
        return read_h2load(output, len(echo_body(run.style, run.size)), seconds)
    if run.style == "cli":
        report = json.loads(output)
        return Measurement(report["calls_per_second"], *(1000 * report["latency_ms"][key] for key in ("p50", "p99")))
    rate, p50, p99, _, *tail = map(float, output.split())
    return Measurement(rate, p50, p99, *tail[:1])
