"""A seeded schedule of faults under load. CHAOS_ROUNDS sets its length, and CHAOS_SEED replays one."""

import os
import random
import time
import unittest
from collections.abc import Callable

from checker import Record, broken_promises
from cluster import TIMEOUT, Actor, Cluster, Cure

# Calls must succeed from this long after a fault has hit a server, while any other is healthy.
RECOVERY = 5.0
Fault = tuple[Callable[[Actor], Cure], Actor]


class Chaos(Cluster):
    def draw_faults(self, dice: random.Random) -> list[Fault]:
        """One to three, of different parts. At least two servers are spared."""
        losses = [self.kill, self.freeze, self.partition, self.half_open]
        first, second = dice.sample(self.servers, 2)
        return dice.sample([
            (dice.choice([*losses, self.restart]), first),
            (dice.choice([*losses, self.restart, self.cut_from_zookeeper]), second),
            (dice.choice([*losses, self.restart, self.cut_from_zookeeper]), dice.choice(self.monitors)),
            (dice.choice([self.kill, self.freeze, self.partition, self.outage, self.wipe]), dice.choice(self.ensemble)),
            (self.cut_from_zookeeper, dice.choice(self.callers)),
        ], dice.randint(1, 3))

    def play(self, faults: list[Fault], seconds: float) -> tuple[float, float]:
        """Gives the time in which no call may fail."""
        print(f"{seconds:.1f} s of", ", ".join(f"{fault.__name__} {actor.name}" for fault, actor in faults), flush=True)
        calm_from = time.monotonic()
        cures = []
        for fault, actor in faults:
            cures.append(fault(actor))
            if actor in self.servers and fault not in (self.restart, self.cut_from_zookeeper):
                calm_from = time.monotonic() + RECOVERY
        time.sleep(seconds)  # The length of the fault, and not a wait for anything.
        for cure in cures:
            cure()
        self.until(self.ensemble_serves)
        self.until(self.lists_exactly_the_servers)
        # Whatever the faults did to calls is over before the next begin.
        time.sleep(max(0.0, calm_from - time.monotonic()) + TIMEOUT)
        return calm_from, time.monotonic()

    def finish(self, calm: list[tuple[float, float]]) -> Record:
        for caller in self.callers:
            self.assertEqual(self.process_of(caller).stop(), 0)
        return Record.read([self.process_of(caller).out for caller in self.callers],
                           [file.read_text() for file in self.scratch.glob("runs-*")], TIMEOUT, calm)

    def test_no_promise_is_broken(self) -> None:
        seed = int(os.environ.get("CHAOS_SEED", random.randrange(1 << 32)))
        print(f"\nCHAOS_SEED={seed} replays this schedule", flush=True)
        dice = random.Random(seed)
        self.assemble()
        record = self.finish([self.play(self.draw_faults(dice), dice.uniform(0.2, 8))
                              for _ in range(int(os.environ["CHAOS_ROUNDS"]))])
        failed, calm = sum(each.code != "OK" for each in record.endings), sum(map(record.in_calm, record.endings))
        print(f"{len(record.begun)} calls, of which {failed} failed and {calm} had to succeed")
        self.assertEqual(list(broken_promises(record))[:20], [])
        self.assertGreater(calm, 100)

    def test_callers_that_repeat_lost_writes_are_caught(self) -> None:
        self.assemble("--repeat-writes", "--longest-call", "500ms")
        for caller in self.callers:
            self.until(lambda: self.process_of(caller).out.count(" OK ") > 200)
        self.kill(self.servers[0])
        self.assertIn("is a write that ran twice", "".join(broken_promises(self.finish([]))))


if __name__ == "__main__":
    unittest.main()
