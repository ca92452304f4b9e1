"""The dashboard in a real browser, over a real monitor, servers and ZooKeeper. SCREENSHOTS names a folder for some."""

import json
import os
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path

from browser import open_browser
from kazoo.client import KazooClient  # type: ignore

ZOOKEEPER = Path(__file__).resolve().parents[2] / "tools/scripts/zookeeper.sh"
HOSTILE = "<img src=x onerror=\"document.title='taken'\"><b>bold</b>"


class Dashboard(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = self.enterContext(tempfile.TemporaryDirectory())
        self.browser = self.enterContext(open_browser(self.scratch))
        self.zookeeper = self.reserve()
        self.zookeeper_process = self.launch(str(ZOOKEEPER), f"{self.scratch}/zookeeper", self.zookeeper.split(":")[1])
        self.until(self.zookeeper_serves)
        self.monitor, address = self.serve("roost-monitor", "--idle", "1s", "--window", "20s", "--readmit-after", "3s")
        status = ["curl", "-fso", os.devnull, "--noproxy", "*", f"{address}/targets"]
        self.until(lambda: subprocess.run(status).returncode == 0)  # Its files are served before its answers are.
        self.browser.command("/url", {"url": f"http://{address}/"})

    def reserve(self) -> str:
        port = self.enterContext(socket.socket())
        port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        port.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{port.getsockname()[1]}"

    def zookeeper_serves(self) -> bool:
        try:
            with socket.create_connection(("127.0.0.1", int(self.zookeeper.split(":")[1])), timeout=0.5) as connection:
                connection.sendall(b"srvr")
                return b"Mode:" in connection.makefile("rb").read()
        except OSError:
            return False

    def launch(self, *command: str) -> "subprocess.Popen[bytes]":
        process = self.enterContext(subprocess.Popen(command, stdout=subprocess.DEVNULL))
        self.addCleanup(process.kill)
        return process

    def program(self, name: str, *flags: str) -> "subprocess.Popen[bytes]":
        path = str(Path(os.environ["PROGRAMS"], name))
        return self.launch(path, "--registry", f"zk://{self.zookeeper}", "--session-timeout", "60s", *flags)

    def serve(self, name: str, *flags: str) -> "tuple[subprocess.Popen[bytes], str]":
        address = self.reserve()
        process = self.program(name, "--listen", address, *flags)
        self.until(lambda: subprocess.run(["curl", "-so", os.devnull, "--noproxy", "*", address]).returncode == 0)
        return process, address

    def until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + 40
        while not condition():
            if time.monotonic() > deadline:
                self.fail("the page shows: " + self.browser.texts("body")[0][:3000])
            time.sleep(0.05)

    def shows(self, selector: str, *parts: str) -> None:
        self.until(lambda: any(all(part in text for part in parts) for text in self.browser.texts(selector)))

    def test_an_eviction_and_a_return_appear_without_a_reload(self) -> None:
        servers = [self.serve("greeter-server", "--zone", zone, "--tags", tags) for zone, tags in
                   [("west-1", "version=2.1"), ("west-2", "version=2.1"), ("west-2", "version=2.2,track=canary")]]
        self.program("greeter-client", "--count", "1000000", "--interval", "2ms", "--call-timeout", "200ms")
        self.shows("#counts", "3 serving")
        self.shows("#interfaces tr", "demo.Greeter", " ms")
        self.until(lambda: not self.browser.texts(".banner"))

        process, address = servers[2]
        process.send_signal(signal.SIGSTOP)
        self.shows("#servers tr:first-child", address, "evicted", "3 idle events")
        self.shows("#history tr:first-child", address, "eviction", "it is frozen")
        self.until(lambda: all(self.browser.texts(f"#servers tr:first-child .mark-{mark}") for mark in "hie"))
        backgrounds = set()
        for scheme in "light", "dark":
            self.browser.prefer(scheme)
            backgrounds.add(self.browser.evaluate("getComputedStyle(document.body).backgroundColor"))
            Path(os.environ.get("SCREENSHOTS", self.scratch), f"{scheme}.png").write_bytes(self.browser.screenshot())
        self.assertEqual(len(backgrounds), 2)

        process.send_signal(signal.SIGCONT)
        self.shows("#history tr", address, "return")
        self.shows("#counts", "3 serving")
        self.assertEqual(self.browser.command("/se/log", {"type": "browser"}), [])

        for process, _ in servers:
            process.send_signal(signal.SIGSTOP)
        self.shows(".banner", "Evicting nobody: self-preservation: 3 of 3 servers are silent")
        self.zookeeper_process.kill()
        self.shows(".banner", "may be out of date", "ZooKeeper does not answer")
        self.monitor.kill()
        self.shows(".banner", "The monitor does not answer")

    def test_a_thousand_servers_can_be_searched_and_their_names_stay_text(self) -> None:
        tree = KazooClient(self.zookeeper)
        tree.start(30)
        self.addCleanup(tree.stop)
        for number in range(1, 1001):
            data = {"zone": HOSTILE, "tags": {HOSTILE: HOSTILE}, "implementation": HOSTILE} if number == 777 else {}
            tree.create(f"/register/shop.S{number % 30}/127.0.0.1:{number}", json.dumps(data).encode(), makepath=True)
        tree.create("/roost/cordons/127.0.0.1:777", json.dumps({"reason": HOSTILE}).encode(), makepath=True)
        self.shows("#servers-note", "the first 200 of 1,000")

        self.browser.act("#search", "value", text="ONERROR")
        self.until(lambda: len(self.browser.texts("#servers tr")) == 1)
        self.shows("#servers tr", "127.0.0.1:777", f"{HOSTILE}={HOSTILE}")
        self.shows("#history tr", HOSTILE)
        self.assertEqual(self.browser.texts("img, b"), [])
        self.assertEqual(self.browser.evaluate("document.title"), "Roost monitor")

        self.browser.act("#interfaces button", "click")
        self.until(lambda: len(self.browser.texts("#servers tr")) == 33)


if __name__ == "__main__":
    unittest.main()
