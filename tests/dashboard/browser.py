"""Headless Chromium, driven through chromedriver's WebDriver protocol."""

import base64
import json
import os
import subprocess
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Browser:
    def __init__(self, url: str) -> None:
        self.url = url

    def command(self, path: str, body: Any = None, method: str | None = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, {"content-type": "application/json"}, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as response:
            return json.load(response)["value"]

    def evaluate(self, expression: str) -> Any:
        return self.command("/execute/sync", {"script": f"return {expression}", "args": []})

    def texts(self, selector: str) -> list[str]:
        return list(self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.innerText)"))

    def act(self, selector: str, action: str, **arguments: str) -> None:
        (element,) = self.command("/element", {"using": "css selector", "value": selector}).values()
        self.command(f"/element/{element}/{action}", arguments)

    def prefer(self, scheme: str) -> None:
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.command("/goog/cdp/execute", {"cmd": "Emulation.setEmulatedMedia", "params": {"features": features}})

    def screenshot(self) -> bytes:
        return base64.b64decode(self.command("/screenshot"))


@contextmanager
def open_browser(directory: str) -> Iterator[Browser]:
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
             "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--window-size=1200,900",
             "--hide-scrollbars",
             "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", f"--user-data-dir={directory}/profile"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium will not start as root without it.
    with subprocess.Popen(["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True) as driver:
        try:
            assert driver.stdout is not None
            port = next(line for line in driver.stdout if "started successfully" in line).split()[-1].rstrip(".")
            sessions = Browser(f"http://127.0.0.1:{port}/session")
            wanted = {"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL"}}
            session = sessions.command("", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]
            browser = Browser(f"{sessions.url}/{session}")
            try:
                yield browser
            finally:
                browser.command("", method="DELETE")
        finally:
            driver.terminate()
