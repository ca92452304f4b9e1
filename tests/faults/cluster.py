"""Three ZooKeeper servers, two monitors, four servers and two callers, and the faults that can be done to them.

It must run in a network namespace of its own, where it may take any port and set the firewall. Each process reaches
ZooKeeper by an address of its own, so that it alone can be cut off.
"""

import shutil
import signal
import socket
import subprocess
from collections.abc import Callable
from dataclasses import dataclass

from stage import ZOOKEEPER, Process, Stage, program, zookeeper_serves

TIMEOUT = 2.0
# The defaults, scaled down so that a few seconds see a ping fail, a session end, an eviction and a return.
SETTINGS = {"ROOST_CALL_TIMEOUT": f"{TIMEOUT}s", "ROOST_CONNECT_TIMEOUT": "1s", "ROOST_PING_AFTER": "1s",
            "ROOST_PING_TIMEOUT": "1500ms", "ROOST_SESSION_TIMEOUT": "3s", "ROOST_REGISTRY_WAIT": "500ms",
            "ROOST_REGISTRY_RETRY_LONGEST": "500ms", "ROOST_DRAIN_TIMEOUT": "3s", "ROOST_AVOID_LONGEST": "2s"}
Cure = Callable[[], object]


@dataclass
class Actor:
    name: str
    command: list[str]
    port: int
    zookeeper_host: str
    process: Process | None = None


class Cluster(Stage):
    def assemble(self, *caller_flags: str) -> None:
        self.assertEqual([name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))], [],
                         "this must run in a network namespace of its own")
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        self.firewall("flush ruleset; add table ip faults; "
                      "add chain ip faults cuts { type filter hook input priority 0; }")
        self.environment |= SETTINGS
        self.actors: list[Actor] = []

        peers = [f"127.0.0.1:{2880 + seat}:{3880 + seat}" for seat in (1, 2, 3)]
        self.ensemble = [self.cast(f"zookeeper-{seat}", 2180 + seat, ZOOKEEPER, f"{self.scratch}/zookeeper-{seat}",
                                   str(2180 + seat), "0.0.0.0", str(seat), *peers) for seat in (1, 2, 3)]
        self.until(self.ensemble_serves)
        self.monitors = [self.cast(f"monitor-{number}", 7100 + number, program("roost-monitor"), "--idle", "600ms",
                                   "--window", "4s", "--readmit-after", "500ms") for number in (1, 2)]
        self.servers = [self.cast(f"server-{number}", 7000 + number, program("ledger-server"), "--record",
                                  f"{self.scratch}/runs-{number}") for number in (1, 2, 3, 4)]
        self.until(self.lists_exactly_the_servers)
        self.callers = [self.cast(f"caller-{protocol}", 0, program("ledger-caller"), "--name", protocol, "--protocol",
                                  protocol, *caller_flags) for protocol in ("roost", "grpc")]
        for caller in self.callers:
            self.until(lambda: " OK " in self.process_of(caller).out)

    def cast(self, name: str, port: int, *command: str) -> Actor:
        self.actors.append(Actor(name, list(command), port, f"127.0.1.{len(self.actors) + 1}"))
        self.start(self.actors[-1])
        return self.actors[-1]

    def start(self, actor: Actor) -> None:
        actor.process = self.launch(*actor.command, ROOST_LISTEN=f"127.0.0.1:{actor.port}",
                                    ROOST_REGISTRY=self.registry(actor.zookeeper_host))

    def process_of(self, actor: Actor) -> Process:
        assert actor.process is not None
        return actor.process

    def registry(self, host: str) -> str:
        return "zk://" + ",".join(f"{host}:{2180 + seat}" for seat in (1, 2, 3))

    def ensemble_serves(self) -> bool:
        return all(zookeeper_serves(f"127.0.0.1:{member.port}") for member in self.ensemble)

    def lists_exactly_the_servers(self) -> bool:
        listing = self.report("ls", "lab.Ledger", status=None, ROOST_REGISTRY=self.registry("127.0.0.1"))
        return ([(each["address"], each["state"]) for each in listing.get("providers", [])]
                == [(f"127.0.0.1:{server.port}", "SERVING") for server in self.servers])

    def firewall(self, commands: str) -> None:
        subprocess.run(["nft", commands], check=True)

    def drop(self, *matches: str) -> Cure:
        self.firewall("; ".join(f"add rule ip faults cuts {match} drop" for match in matches))
        return lambda: self.firewall("flush chain ip faults cuts")

    # Each fault gives what undoes it.

    def kill(self, actor: Actor) -> Cure:
        self.process_of(actor).kill()
        self.process_of(actor).wait()
        return lambda: self.start(actor)

    def restart(self, actor: Actor) -> Cure:
        self.process_of(actor).stop()
        self.start(actor)
        return lambda: None

    def freeze(self, actor: Actor) -> Cure:
        self.process_of(actor).send_signal(signal.SIGSTOP)
        return lambda: self.process_of(actor).send_signal(signal.SIGCONT)

    def partition(self, actor: Actor) -> Cure:
        return self.drop(f"tcp dport {actor.port}", f"tcp sport {actor.port}")

    def half_open(self, actor: Actor) -> Cure:
        """It gets what is sent to it, and nothing that it sends arrives."""
        return self.drop(f"tcp sport {actor.port}")

    def cut_from_zookeeper(self, actor: Actor) -> Cure:
        return self.drop(f"ip daddr {actor.zookeeper_host}", f"ip saddr {actor.zookeeper_host}")

    def outage(self, _: Actor) -> Cure:
        cures = [self.kill(member) for member in self.ensemble]
        return lambda: [cure() for cure in cures]

    def wipe(self, actor: Actor) -> Cure:
        cure = self.outage(actor)
        for member in self.ensemble:
            shutil.rmtree(self.scratch / member.name)
        return cure
