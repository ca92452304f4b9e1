"""What every command and every program does alike: help, typos, colour, escapes, settings and secrets."""

import base64
import hashlib
import json
import os
import pty
import re
import subprocess
import unittest

from kazoo.client import KazooClient  # type: ignore
from stage import ROOT, Stage, http, program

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

    def test_a_mistake_in_a_flag_a_setting_or_the_command_is_json_too(self) -> None:
        for words, text in ((["ls", "--wacth"], "--watch"), (["ls", "--call-timeout", "3"], "unit"), (["lss"], "ls?")):
            self.assertIn(text, self.report(*words, status=2)["error"]["message"])

    def test_the_command_and_the_monitor_tell_the_same_version(self) -> None:
        version = self.roost("--version").removeprefix("roost ")
        self.assertRegex(version, r"^\d+\.\d+\.\d+\n$")
        self.assertEqual(self.run_program("roost-monitor", "--version"), f"roost-monitor {version}")

    def test_a_typo_in_the_name_of_a_message_or_of_an_interface_to_proxy_gets_the_nearest(self) -> None:
        self.start_zookeeper()
        self.serve("greeter-server")
        self.assertIn("did you mean demo.HelloRequest?", self.roost("describe", "demo.HelloReqest", status=1))
        self.assertIn("did you mean demo.Greeter?", self.serve("roost", "proxy", "demo.Greter").log)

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
        self.assertIn("--advertise: '7000' is not an address", self.refusal("", "--advertise", "7000"))
        self.assertIn("Usage: greeter-server [OPTIONS]", self.run_program("greeter-server", "--help"))

    def test_roost_passes_over_a_services_own_keys_only_in_a_file_that_it_inherits(self) -> None:
        file = self.write("app.toml", "discount = 10\nzone = 'b'")
        self.assertIn('zone = "b"', self.roost("ls", "--print-settings", ROOST_CONFIG=file))
        self.assertIn("discount: no such setting", self.roost("ls", "--config", file, status=2))
        self.assertIn("discount: no such setting", self.run_program("greeter-server", status=2, ROOST_CONFIG=file))
        misspelt = self.write("misspelt.toml", "regstry = 'zk://one'")
        self.assertIn("did you mean registry?", self.roost("ls", status=2, ROOST_CONFIG=misspelt))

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


class Secrets(Stage):
    def test_no_mistake_in_giving_one_shows_it(self) -> None:
        pem = "-----BEGIN PRIVATE KEY-----\nhunter2\n-----END PRIVATE KEY-----"
        encoded = base64.b64encode(pem.encode()).decode()

        def refused(name: str, *words: str, **variables: str) -> None:
            with self.subTest(words=words, variables=variables):
                text = self.run_program(name, *words, status=2, given="", **variables)
                self.assertNotIn("hunter2", text.lower())
                self.assertNotIn(encoded, text)

        for flags in (["--registry-credentails=me:hunter2"], ["--registry-credentails", "me:hunter2"], ["hunter2"],
                      ["--registry-credentials me:hunter2"], ["--registry-credentials:me:hunter2"], ["-phunter2"],
                      ["--registry-credentials", "hunter2"], ["--config", "--registry-credentials=me:hunter2"],
                      ["--registry-credentials=a:b", "--registry-writers=me:hunter2"], [f"--tls-key={pem}"]):
            refused("greeter-server", *flags)
        for url in ("zk://me:hunter2@host", "zk://me:hunter2/x@host", "zk://me:hunter2", "me:hunter2",
                    "zk://host?password=hunter2", "zk://host/team?password=hunter2"):
            refused("greeter-server", ROOST_REGISTRY=url)
        for variables in ({"ROOST_REGISTRY_PASSWORD": "hunter2"}, {"ROOST_REGISTRY_CREDS": "me:hunter2"},
                          {"ROOST_TLS_CERTIFICATE": "own.pem", "ROOST_TLS_KEY": pem},
                          {"ROOST_TLS_CERTIFICATE": "own.pem", "ROOST_TLS_KEY": encoded}):
            refused("greeter-server", **variables)
        for line in ("registry-credentials = me:hunter2", "registry-credentials = 'me:hunter2", "hunter2 = 1\n" * 2,
                     "registry-credentails = 'me:hunter2'", "registry-credentials = ['me', 'hunter2']"):
            refused("greeter-server", "--config", self.write("app.toml", line))
        for words in (["-H", "authorization Bearer hunter2=="], ["-H", "authorization:", "hunter2"],
                      ["-H", "authorization:Bearer", "hunter2"], ["-H", "authorization: hunter2\x7f"]):
            refused("roost", "call", "a.B/C", "{}", *words)
        refused("roost", "call", "me:hunter2@127.0.0.1:1", "a.B/C", "{}")

    def test_none_reaches_a_log_an_error_a_page_a_node_or_a_snapshot(self) -> None:
        digest = base64.b64encode(hashlib.sha1(b"other:hunter2").digest()).decode()
        self.environment |= {"ROOST_REGISTRY_CREDENTIALS": "me:hunter2", "ROOST_REGISTRY_WRITERS": f"other:{digest}",
                             "ROOST_LOG_LEVEL": "debug", "ROOST_STATE_DIR": str(self.scratch / "state")}
        zookeeper = self.start_zookeeper()
        monitor = self.monitor()
        server = self.serve("ledger-server", ROOST_TOKEN="hunter2-token")
        self.until(lambda: f"following {server.address}" in monitor.log)
        call = ("call", "-v", "lab.Ledger/Get", "{}", "-H")
        shown = [self.roost(*call, "authorization: Bearer hunter2-token"),
                 self.roost(*call, "authorization: Bearer hunter2-wrong", status=1),
                 self.roost("weight", server.address, "50"),
                 self.roost("weight", server.address, "60", status=1, ROOST_REGISTRY_CREDENTIALS="me:hunter2-wrong"),
                 self.roost("why", server.address),
                 self.run_program("ledger-server", "--print-settings", "--token", "hunter2-token"),
                 self.run_program("ledger-server", "--help", "--token", "hunter2-token")]
        for status, page in (http(server.address, "/metrics?token=hunter2", authorization="Bearer hunter2-token"),
                             http(monitor.address, "/metrics"), http(monitor.address, "/targets"),
                             http(monitor.address, "/roost.v1.Monitor/GetStatus", "{}")):
            self.assertEqual(status, 200)
            shown.append(page)

        tree = KazooClient(self.zookeeper_address)
        tree.start()
        self.addCleanup(tree.stop)
        paths = ["/register", "/roost"]
        for path in paths:  # It grows as it is walked.
            paths += [f"{path}/{name}" for name in tree.get_children(path)]
            shown.append(f"{path} {tree.get(path)[0]!r} {tree.get_acls(path)[0]}")
        zookeeper.kill()
        self.until(lambda: "lost the connection" in server.log)
        snapshots = [file.read_text() for file in (self.scratch / "state").rglob("*.json")]
        self.assertTrue(snapshots)
        for text in (*shown, *snapshots, server.log, server.out, monitor.log):
            for secret in ("hunter2", digest, "ZOO_"):
                self.assertNotIn(secret, text)


if __name__ == "__main__":
    unittest.main()
