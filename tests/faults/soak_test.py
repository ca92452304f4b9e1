"""Mixed load with churn for SOAK_MINUTES, in which no long-lived process may grow."""

import itertools
import os
import statistics
import time
import unittest

from stage import Process, Stage, http

CHARGE = "lab.Ledger/Charge"


def usage_of(process: Process) -> tuple[int, ...]:
    return process.status("VmRSS"), process.status("Threads"), len(os.listdir(f"/proc/{process.pid}/fd"))


class Soak(Stage):
    def churn(self, turn: int, steady: Process, proxy: Process) -> None:
        """A server comes, on a new port, and goes in one way or another. Short-lived callers come and go too."""
        passing = self.serve("ledger-server", "--session-timeout", "2s")
        self.roost("weight", passing.address, "50")
        for path in ("/metrics", "/readyz", f"/odd.Service{turn}/Odd"):
            http(steady.address, path)
        http(proxy.address, f"/{CHARGE}", '{"text": "%s"}' % ("AAAA" * 300_000))
        self.roost("call", CHARGE, '{"number": 5000}', "--timeout", "100ms", status=1)
        self.roost("describe", "lab.Ledger")
        time.sleep(2)
        self.roost("weight", passing.address, "reset")
        passing.kill() if turn % 3 == 0 else passing.terminate()
        passing.wait()
        self.processes.remove(passing)

    def test_memory_threads_and_descriptors_are_flat(self) -> None:
        self.start_zookeeper()
        self.environment |= {"ROOST_UNUSED_TIMEOUT": "10s", "ROOST_THREADS": "2"}
        monitor = self.monitor("--window", "30s")
        steady, proxy = self.serve("ledger-server"), self.serve("roost", "proxy")
        self.until(lambda: http(proxy.address, f"/{CHARGE}", "{}")[0] == 200)
        watched = {"monitor": monitor, "server": steady, "proxy": proxy,
                   "caller": self.start_load(CHARGE, '{"number": 2}', "--rate", "500", "--for", "240h"),
                   "gRPC caller": self.start_load(f"grpc://{proxy.address}", "lab.Ledger/Get", "{}", "--rate", "300",
                                                  "--for", "240h")}
        samples = []
        end = time.monotonic() + 60 * float(os.environ["SOAK_MINUTES"])
        for turn in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
            self.churn(turn, steady, proxy)
            samples.append({name: usage_of(process) for name, process in watched.items()})

        print(f"\n{len(samples)} servers came and went. Medians of the second quarter, and of the last:")
        quarter = len(samples) // 4
        for name in watched:
            early, late = ([statistics.median(column) for column in zip(*(sample[name] for sample in part))]
                           for part in (samples[quarter:2 * quarter], samples[-quarter:]))
            print(f"{name:12} KiB {early[0]:.0f} to {late[0]:.0f}, threads {early[1]:.0f} to {late[1]:.0f}, "
                  f"descriptors {early[2]:.0f} to {late[2]:.0f}")
            with self.subTest(name):
                self.assertLessEqual(late[0], 1.1 * early[0])
                self.assertLessEqual(late[1], early[1] + 2)  # A pool starts its workers as they are first needed.
                self.assertLessEqual(late[2], early[2] + 2)
        for name in ("caller", "gRPC caller"):
            report = self.finish_load(watched[name])
            print(f"{name:12} {report['calls']:.0f} calls, {report['errors']:.0f} failed")


if __name__ == "__main__":
    unittest.main()
