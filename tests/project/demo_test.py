"""The demo tells its whole story, and leaves nothing behind however it ends."""

import os
import re
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

DEMO = Path(__file__).resolve().parents[2] / "examples/demo/demo.sh"


class Demo(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = self.enterContext(tempfile.TemporaryDirectory())
        self.demo = self.enterContext(
            subprocess.Popen([DEMO, os.environ["PROGRAMS"]], env=os.environ | {"TMPDIR": self.scratch}, text=True,
                             stdout=subprocess.PIPE, start_new_session=True,
                             preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)))

    def processes(self) -> list[Path]:
        """Those that the demo started, which inherit its environment."""
        found = []
        for environment in Path("/proc").glob("[0-9]*/environ"):
            try:
                if f"TMPDIR={self.scratch}\0".encode() in environment.read_bytes():
                    found.append(environment.parent)
            except OSError:
                continue
        return found

    def assert_nothing_is_left(self) -> None:
        self.assertEqual(self.processes(), [])
        self.assertEqual(os.listdir(self.scratch), [])

    def test_it_shows_an_eviction_and_a_return_and_ends_by_itself(self) -> None:
        output, _ = self.demo.communicate()
        self.assertEqual(self.demo.returncode, 0, output)
        shares = [int(calls) for calls in re.findall(r"^   127\.0\.0\.1:\d+ +(\d+) ", output, re.MULTILINE)]
        self.assertEqual([share > 20 for share in shares], [True] * 5 + [False] + [True] * 3, output)
        self.assertEqual(shares[5], 0, output)
        self.assertRegex(output, r"dashboard: http://127\.0\.0\.1:\d+/")
        self.assertRegex(output, r"(?s)evicted \S+: 3 idle events.*re-admitted.*== \d+ calls, 0 failed")
        self.assert_nothing_is_left()

    def test_ctrl_c_ends_everything_even_a_paused_server(self) -> None:
        assert self.demo.stdout is not None
        next(line for line in self.demo.stdout if "turns unstable" in line)
        self.assertGreaterEqual(len(self.processes()), 7)
        os.killpg(self.demo.pid, signal.SIGINT)
        self.assertEqual(self.demo.wait(), 130)
        self.assert_nothing_is_left()

    def test_even_killing_it_ends_its_processes(self) -> None:
        assert self.demo.stdout is not None
        next(line for line in self.demo.stdout if "turns unstable" in line)
        self.demo.kill()
        deadline = time.monotonic() + 30
        while self.processes() and time.monotonic() < deadline:
            time.sleep(0.01)
        self.assertEqual(self.processes(), [])


if __name__ == "__main__":
    unittest.main()
