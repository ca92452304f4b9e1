"""What every command and every program does alike: help, typos, colour, escapes and settings."""

import json
import os
import pty
import re
import subprocess
import unittest

from kazoo.client import KazooClient  # type: ignore
from stage import ROOT, Stage, program

HOSTILE = "\x1b]0;taken\x07\u009b31m\r\n"


class Commands(Stage):
    def test_each_has_help_with_examples_takes_json_and_is_in_the_manual(self) -> None:
        names = re.findall(r"^  (\w+)  +[A-Z]", self.roost("--help"), re.MULTILINE)
        self.assertEqual(len(names), 11)
        manual = (ROOT / "docs/cli.md").read_text()
        for name in names:
            text = self.roost(name, "--help")
            self.assertIn(f"Examples:\n  roost {name}", text)
            self.assertIn(f"`{name}", manual)
            for flag in re.findall(r"--[a-z-]+", text.split("Options:")[1].split("--config")[0]):
                self.assertIn(flag, manual)
            if name != "proxy":
                self.assertTrue(self.report(name, "a", "b", "c", "d", "e", status=2)["error"]["message"])

    def test_a_typo_gets_the_nearest_name(self) -> None:
        self.assertIn("did you mean cordon?", self.roost("cordn", status=2))
        self.assertIn("did you mean --watch?", self.roost("ls", "--wacth", status=2))
        self.assertIn("did you mean clear?", self.roost("route", "claer", "a.B", status=2))
        with open("/dev/full", "wb") as full:
            self.assertEqual(subprocess.call([program("roost"), "--version"], stdout=full), 1)
        self.assertIn("as in 5%", self.roost("route", "set", "a.B", "k=v", "0.05", status=2))

    def test_colour_is_only_for_a_terminal_and_no_outside_text_can_steer_one(self) -> None:
        self.start_zookeeper()
        server = self.serve("greeter-server")
        zookeeper = KazooClient(self.zookeeper_address)
        zookeeper.start()
        self.addCleanup(zookeeper.stop)
        hostile = self.reserve()
        node = {"zone": HOSTILE, "tags": {HOSTILE: HOSTILE}, "implementation": HOSTILE}
        zookeeper.create(f"/register/demo.Greeter/{hostile}", json.dumps(node).encode())
        self.roost("cordon", hostile, "--reason", HOSTILE)

        for words in (["ls"], ["ls", "--by", "zone"], ["why", hostile], ["ls", HOSTILE], ["why", HOSTILE],
                      ["call", server.address, "demo.Greeter/Hello", json.dumps({"name": HOSTILE})]):
            for form in ("--json=false", "--json"):
                text = self.roost(*words, form, status=None)
                self.assertIn("taken", text)
                self.assertNotRegex(text, "[\x00-\x09\x0b-\x1f\x7f-\x9f]")
        self.assertEqual(self.report("why", hostile)["evidence"], HOSTILE.strip())

        screen, terminal = pty.openpty()
        self.environment.pop("NO_COLOR", None)
        subprocess.run([program("roost"), "ls"], env=self.environment, stdout=terminal, check=True)
        os.close(terminal)
        with open(screen, "rb", buffering=0) as shown:
            text = ""
            while text.count("\n") < 3:
                text += shown.read(65536).decode()
        self.assertEqual(set(re.findall("\x1b[^m]*m", text)), {"\x1b[32m", "\x1b[33m", "\x1b[0m"})


class Settings(Stage):
    def refusal(self, contents: str, *flags: str, **variables: str) -> str:
        return self.run_program("greeter-server", "--config", self.write("app.toml", contents), *flags, status=2,
                                given="", **variables)

    def test_a_mistake_names_its_file_its_key_and_the_nearest_valid_one(self) -> None:
        self.assertIn("app.toml:2: drain_timout: no such setting; did you mean drain-timeout?",
                      self.refusal("\r\ndrain_timout = '1s'"))
        self.assertIn("app.toml:1: drain-timeout: '1.5' is not a duration", self.refusal("drain-timeout = 1.5"))
        self.assertIn("ROOST_LISTNE: no such setting; did you mean ROOST_LISTEN?", self.refusal("", ROOST_LISTNE="a:1"))
        self.assertRegex(self.refusal("avoid-first = '1m'", "--avoid-longest", "5s"),
                         r"avoid-first is longer than avoid-longest \[\S+app.toml:1: avoid-first\] \[--avoid-longest\]")
        for variable, meant in (("TLS_CERT", "TLS_CERTIFICATE"), ("TLS_KEY_FILE", "TLS_KEY"), ("CONFG", "CONFIG")):
            self.assertIn(f"did you mean ROOST_{meant}?", self.refusal("", **{f"ROOST_{variable}": "a"}))
        self.assertIn("--state-dir: its value is missing", self.refusal("", "--state-dir", "--tls=required"))
        for flag in ("--registry-credentails=me:hunter2", "--registry=zk://me:hunter2@host", "hunter2"):
            self.assertNotIn("hunter2", self.refusal("", flag))

    def test_the_effective_settings_are_printed_without_secrets_and_can_be_read_back(self) -> None:
        file = self.write("app.toml", "\ufeffRegistry = ' zk://one , Two:2182 '\r\nlisten = 'localhost'\r\n"
                                      "retries = 0\r\nregistry-credentials = 'me:hunter2'\r\nweight = 1\r\n")
        del self.environment["ROOST_REGISTRY"]
        printed = self.run_program("greeter-server", "--config", file, "--zone", "b", "--tags=", "--print-settings",
                                   ROOST_ZONE="a", ROOST_WEIGHT="7", ROOST_IDLE="1s", ROOST_SERVICE_PORT="80")
        for line in (f"retries = 0  # {file}:3: retries", "weight = 7  # ROOST_WEIGHT", 'zone = "b"  # --zone',
                     'drain-timeout = "25s"'):
            self.assertIn(f"\n{line}\n", printed)
        self.assertNotIn("hunter2", printed)
        again = self.run_program("greeter-server", "--config", self.write("again.toml", printed), "--print-settings")
        self.assertEqual(re.sub(r" *#.*", "", again), re.sub(r" *#.*", "", printed))

    def test_loopback_is_not_advertised_to_a_registry_on_another_host(self) -> None:
        # In a network of its own, where that address leads nowhere.
        server = self.launch("bwrap", "--dev-bind", "/", "/", "--unshare-user", "--unshare-net",
                             program("greeter-server"), "--registry", "zk://192.0.2.1")
        self.assertEqual(server.wait(), 1)
        self.assertIn("the registry at 192.0.2.1:2181 is on another host", server.log)


if __name__ == "__main__":
    unittest.main()
