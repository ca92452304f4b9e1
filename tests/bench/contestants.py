"""Runs one program on one workload."""

import base64
import os
import re
import socket
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

# The styles in which h2load is the client.
H2LOAD_STYLES = ("grpc", "http")


@dataclass(frozen=True)
class Load:
    size: int
    connections: int
    in_flight: int


@dataclass(frozen=True)
class Contestant:
    name: str
    program: Path
    style: str
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Measurement:
    rate: float
    p50_us: float = 0
    p99_us: float = 0


def tls_environment(scratch: Path) -> dict[str, str]:
    """Every contestant takes its certificate from Roost's variables."""
    certificate, key = scratch / "certificate.pem", scratch / "key.pem"
    if not certificate.exists():
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=bench.Echo",
                        "-addext", "subjectAltName=DNS:bench.Echo", "-out", str(certificate), "-keyout", str(key)],
                       capture_output=True, check=True)
    return {"ROOST_TLS_CERTIFICATE": str(certificate), "ROOST_TLS_KEY": str(key), "ROOST_TLS_CA": str(certificate),
            "ROOST_TLS_CLIENT_CERTIFICATES": "ignored"}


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


def echo_body(style: str, size: int) -> bytes:
    """A request of under 128 bytes, which is also its reply."""
    if style == "http":
        return b'{"data":"%s"}' % base64.b64encode(bytes(range(size)))
    return b"\0%s\n%c%s" % ((size + 2).to_bytes(4, "big"), size, bytes(range(size)))


def h2load_command(style: str, port: int, load: Load, seconds: float, scratch: Path) -> list[object]:
    (scratch / "body").write_bytes(echo_body(style, load.size))
    headers = (["content-type: application/json", "connect-timeout-ms: 3000"] if style == "http" else
               ["content-type: application/grpc", "te: trailers", "grpc-timeout: 3S"])
    return ["h2load", *(["--h1"] if style == "http" else []), "-c", load.connections, "-m", load.in_flight,
            "--warm-up-time", "500ms", "-D", f"{seconds * 1000:.0f}ms", "-d", scratch / "body",
            *(f"--header={header}" for header in headers), f"http://127.0.0.1:{port}/bench.Echo/Say"]


def read_h2load(output: str, reply_size: int, seconds: float) -> Measurement | None:
    """A gRPC error has the HTTP status 200, so it is the bytes of the replies that show success."""
    counts = re.search(r"(\d+) succeeded, 0 failed, 0 errored.*\((\d+)\) data", output, re.DOTALL)
    if not counts or int(counts[2]) < 0.99 * int(counts[1]) * reply_size:
        return None
    return Measurement(int(counts[1]) / seconds)


def measure(contestant: Contestant, load: Load, seconds: float, cores: list[int], scratch: Path) -> Measurement:
    port = free_port()
    environment = os.environ | contestant.environment
    by_h2load = contestant.style in H2LOAD_STYLES

    def pinned(core: int, words: list[object]) -> list[str]:
        return [str(word) for word in ("taskset", "-c", core, *words)]

    command = (h2load_command(contestant.style, port, load, seconds, scratch) if by_h2load else
               [contestant.program, "client", port, load.size, load.connections, load.in_flight, seconds,
                contestant.style])
    with subprocess.Popen(pinned(cores[0], [contestant.program, "server", port]), env=environment,
                          stderr=subprocess.DEVNULL) as server:
        try:
            wait_for_port(port, server)
            client = subprocess.run(pinned(cores[-1], command), env=environment, text=True, capture_output=True,
                                    timeout=seconds + 30, check=False)
        finally:
            server.kill()
    measured = None
    if client.returncode == 0 and by_h2load:
        measured = read_h2load(client.stdout, len(echo_body(contestant.style, load.size)), seconds)
    elif client.returncode == 0:
        measured = Measurement(*map(float, client.stdout.split()[:3]))
    return measured or sys.exit(f"{contestant.name} failed in style {contestant.style}: {client.stdout}{client.stderr}")
