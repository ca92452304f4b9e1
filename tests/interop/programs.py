"""Starts this build's servers for the tests in Python."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

SERVER_NAME = "roost.test"


@dataclass
class Server:
    process: "subprocess.Popen[str]"
    address: str


@contextmanager
def serve(program: str, *flags: str) -> Iterator[Server]:
    command = [str(Path(os.environ["PROGRAMS"], program)), "--connect-timeout", "30s", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr is not None
        try:
            announcement = next(line for line in process.stderr if "listening on " in line)
            yield Server(process, announcement.split("listening on ")[1].split(";")[0])
        finally:
            process.terminate()
            log = process.stderr.read()
        assert process.wait() == 0, log


def make_certificate(directory: str) -> tuple[str, str]:
    """Gives the paths of a self-signed certificate and of its key."""
    certificate, key = f"{directory}/certificate.pem", f"{directory}/key.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={SERVER_NAME}",
                    "-addext", f"subjectAltName=DNS:{SERVER_NAME}", "-out", certificate, "-keyout", key],
                   capture_output=True, check=True)
    return certificate, key
