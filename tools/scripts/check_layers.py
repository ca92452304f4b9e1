#!/usr/bin/env python3
"""Checks that #include lines point only down the layers, and that each outside library stays in its place."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each part may include the parts that it names, and whatever those may include.
PARTS: dict[str, list[str]] = {
    "base": [],
    "v1": [],  # The messages generated from proto/.
    "wire": ["base"],
    "policy": ["base"],
    "metrics": ["base"],
    "io": ["policy"],
    "tls": ["io"],
    "call": ["io", "v1"],
    "discovery": ["io", "metrics"],
    "routing": ["policy", "discovery"],
    "native": ["call", "wire"],
    "web": ["call"],
    "http1": ["web"],
    "grpc": ["web"],
    "server": ["native", "tls", "discovery", "policy"],
    "admin": ["server"],
    "client": ["native", "tls", "routing"],
    "interceptors": ["call"],
    "zk": ["io", "policy"],
    "directory": ["zk", "discovery", "v1"],
    "runtime": ["admin", "client", "grpc", "http1", "interceptors", "directory"],
    "testing": ["runtime"],
    "judge": ["discovery"],
    "history": ["directory"],
    "daemon": ["judge", "history", "runtime"],
    "api": ["daemon"],
}
IO_FREE = {"base", "metrics", "wire", "policy", "routing", "judge"}
ONLY_IN = {
    "zookeeper/": "zk",
    "CLI/": "runtime",
    "toml++/": "runtime",
    "nghttp2/": "grpc",
    "boost/beast": "http1",
    "openssl/ssl.h": "tls",
}
LIBRARIES = ("rpc-core", "registry", "monitor")
INCLUDE = re.compile(r'^\s*#\s*include\s*(["<])([^">]+)[">]', re.MULTILINE)


def reachable(part: str) -> set[str]:
    return {part}.union(*(reachable(lower) for lower in PARTS[part]))


def part_of(name: str) -> str:
    """Takes a name as it is included: "roost/io/timer.h" or "io/dialer.h"."""
    if name == "roost/roost.h" or name.endswith(".roost.h"):
        return "runtime"
    return name.removeprefix("roost/").split("/")[0]


def objection(name: str, public: bool, bracket: str, included: str) -> str | None:
    part = part_of(name)
    if bracket == "<":
        if part in IO_FREE and included.startswith("boost/asio"):
            return f"{part} does no I/O"
        for prefix, owner in ONLY_IN.items():
            if included.startswith(prefix) and (public or part != owner):
                return f"only the private files of {owner} may"
        return None
    if public and not included.startswith("roost/"):
        return "a public header needs a private one"
    if part_of(included) not in reachable(part):
        return f"{part} may not depend on {part_of(included)}"
    return None


def check(root: Path) -> Iterator[str]:
    folders = [root / library / folder for library in LIBRARIES for folder in ("include", "src")]
    files = [(folder, file) for folder in folders for file in sorted(folder.rglob("*")) if file.is_file()]
    if not files:
        yield f"{root}: no sources"
    for folder, file in files:
        name = file.relative_to(folder).as_posix()
        if part_of(name) not in PARTS:
            yield f"{file}: '{part_of(name)}' is not a known part"
            continue
        for bracket, included in INCLUDE.findall(file.read_text()):
            if why := objection(name, folder.name == "include", bracket, included):
                yield f"{file}: includes {included}: {why}"


if __name__ == "__main__":
    faults = list(check(Path(sys.argv[1])))
    sys.exit("\n".join(faults) if faults else 0)
