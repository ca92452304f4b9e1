"""Deploys, canaries, rules, and why a server has gone."""

import json
import re
import signal
import unittest
from typing import Any

from stage import Process, Stage, http, program

CHARGE = "lab.Ledger/Charge"


class Steering(Stage):
    def setUp(self) -> None:
        super().setUp()
        self.zookeeper = self.start_zookeeper()

    def story(self, server: Process, state: str) -> Any:
        def told() -> Any:
            story = self.report("why", server.address, status=None)
            return story if story.get("state") == state else None
        return self.until(told)


class Deploys(Steering):
    def test_a_rolling_deploy_fails_no_call_and_runs_none_twice_even_without_zookeeper(self) -> None:
        servers = [self.serve("ledger-server", "--drain-timeout", "4s") for _ in range(3)]
        request = self.write("request.json", '{"number": 5}')
        load = self.start_load(CHARGE, f"@{request}", "--rate", "1000")
        for old in servers[:3]:
            self.assertEqual(old.stop(), 0)
            self.assertRegex(old.log, r"(?s)deregistered.*(\d+)/\1 callers confirmed, in-flight 0")
            servers.append(self.serve("ledger-server", "--drain-timeout", "4s", at=old.address))
        self.outlast_a_second_of(load)

        self.zookeeper.kill()
        for old in servers[3:]:
            old.terminate()
            self.until(lambda: "has stopped" in old.log)
            servers.append(self.serve("ledger-server", at=old.address, ROOST_REGISTRY_WAIT="100ms"))
            self.outlast_a_second_of(load)
        report = self.finish_load(load)
        for server in servers:
            server.stop()
        self.assertEqual((load.returncode, report["errors"], report["first_error"]), (0, 0, ""))
        self.assertEqual(sum(int(server.out.split()[-1]) for server in servers), report["calls"])
        self.assertEqual(sum(bar["calls"] for bar in report["histogram"]), report["calls"])
        self.assertEqual([each["address"] for each in report["by_provider"]], sorted({s.address for s in servers}))

    def test_a_killed_server_fails_only_its_calls_in_flight_and_its_successor_stays_listed(self) -> None:
        self.serve("ledger-server")
        old = self.serve("ledger-server", "--session-timeout", "2s")
        session = self.report("why", old.address)["notes"]
        self.assertIn("its ZooKeeper session is alive", session)
        load = self.start_load(CHARGE, '{"number": 5}', "--concurrency", "8")
        old.kill()
        old.wait()
        new = self.serve("ledger-server", at=old.address)
        for _ in range(4):
            self.outlast_a_second_of(load)
        self.assertLessEqual(self.finish_load(load)["errors"], 8)
        self.assertEqual(self.report("why", new.address)["state"], "SERVING")

    def test_a_silent_caller_is_named_and_delays_the_exit_only_by_the_drain_timeout(self) -> None:
        server = self.serve("ledger-server", "--drain-timeout", "1s")
        self.start_load(CHARGE, "{}", "--rate", "10").send_signal(signal.SIGSTOP)
        self.assertEqual(server.stop(), 1)
        self.assertRegex(server.log, r"no confirmation came from 127.0.0.1:\d+")

    def test_bench_takes_a_timeout_as_call_does(self) -> None:
        self.assertIn('call-timeout = "250ms"', self.roost("bench", "--timeout", "250ms", "--print-settings"))

    def test_a_stall_counts_against_every_call_that_it_delays(self) -> None:
        self.serve("lab-server", "--workers", "1")
        # Each takes 20 ms of the only worker, and 100 are due within half a second.
        report = self.report("bench", "lab.Lab/Work", '{"number": 20}', "--rate", "200", "--for", "500ms")
        self.assertEqual(report["calls"], 100)
        self.assertGreater(report["latency_ms"]["p50"], 700)


class Rules(Steering):
    def share_of(self, server: Process) -> float:
        report = self.report("bench", CHARGE, "{}", "--rate", "8000", "--for", "500ms")
        calls = sum(each["by_status"]["OK"] for each in report["by_provider"] if each["address"] == server.address)
        return float(100 * calls / report["calls"])

    def test_a_canary_gets_its_part_and_gives_it_back(self) -> None:
        self.monitor()
        stable = [self.serve("ledger-server") for _ in range(2)]
        canary = self.serve("ledger-server", ROOST_TAGS="track=canary")
        load = self.start_load(CHARGE, "{}", "--rate", "1000")

        def group(value: str) -> Any:
            groups = self.report("ls", "lab.Ledger", "--by", "track")["groups"]
            return next(each for each in groups if each["value"] == value)
        self.assertIn("did you mean track=canary?",
                      self.roost("route", "set", "lab.Ledger", "track=canry", "5%", status=1))
        self.roost("route", "set", "lab.Ledger", "track=canary", "5%")
        self.until(lambda: 2 < group("canary")["percent_of_calls"] < 8 and group("")["rates"]["p99_ms"] > 0)
        self.assertRegex(self.roost("ls", "lab.Ledger", "--by", "track"), r"canary +1 +[\d.]+% +[\d.]+ +0.0%")
        self.assertAlmostEqual(self.share_of(canary), 5, delta=2)

        canary.stop()
        self.outlast_a_second_of(load)
        canary = self.serve("ledger-server", ROOST_TAGS="track=canary")
        self.assertAlmostEqual(self.share_of(canary), 5, delta=2)
        self.roost("route", "set", "lab.Ledger", "track=canary", "0%")
        self.until(lambda: group("canary")["percent_of_calls"] == 0 and group("")["providers"] == len(stable))
        self.assertEqual(self.finish_load(load)["errors"], 0)
        self.assertEqual(self.report("route", "clear", "lab.Ledger")["routes"], [])

    def test_routes_that_are_set_at_once_all_hold(self) -> None:
        tags = [f"key{number}=yes" for number in range(12)]
        self.serve("ledger-server", "--tags", ",".join(tags))
        commands = [self.launch(program("roost"), "route", "set", "lab.Ledger", tag, "1%") for tag in tags]
        self.assertEqual([command.wait() for command in commands], [0] * len(tags))
        self.assertCountEqual([each["tag"] for each in self.report("route", "ls", "lab.Ledger")["routes"]], tags)

    def test_a_rule_that_would_leave_no_provider_needs_force(self) -> None:
        first, last = (self.serve("ledger-server", "--tags", f"name={name}") for name in ("first", "last"))
        self.roost("weight", first.address, "0")
        self.assertEqual(self.share_of(first), 0)
        for words in (["cordon", last.address], ["weight", last.address, "0"],
                      ["route", "set", "lab.Ledger", "name=last", "0%"]):
            self.assertIn("would leave lab.Ledger with no provider", self.roost(*words, status=1))
        self.assertEqual(self.share_of(last), 100)
        self.roost("cordon", last.address, "--force")
        self.assertIn("rpc Charge", self.roost("describe", "lab.Ledger"))
        self.assertIn("int64 number", self.roost("describe", "lab.Note"))
        self.roost("weight", first.address, "reset")
        self.assertEqual(self.share_of(first), 100)
        self.assertIn("no longer cordoned", self.roost("uncordon", last.address))
        self.assertGreater(self.share_of(last), 0)
        self.assertIn("did you mean 127.0.0.1:", self.roost("cordon", last.address.replace(".1:", ".2:"), status=1))

    def test_watch_prints_each_change(self) -> None:
        watch = self.launch(program("roost"), "ls", "--watch", "--json")

        def states() -> list[list[str]]:
            lines = watch.out.split("\n")[:-1]
            return [[each["state"] for each in json.loads(line)["providers"]] for line in lines]
        self.until(lambda: states() == [[]])
        server = self.serve("greeter-server")
        self.until(lambda: states() == [[], ["SERVING"]])
        self.roost("cordon", server.address, "--force")
        self.until(lambda: states() == [[], ["SERVING"], ["CORDONED"]])


class Why(Steering):
    def test_an_eviction_is_told_with_its_monitor_its_evidence_and_its_return(self) -> None:
        monitor = self.monitor()
        servers = [self.serve("greeter-server") for _ in range(3)]
        flapping = servers[0]
        self.until(lambda: f"following {flapping.address}" in monitor.log and "holding" not in self.roost("doctor"))
        for event in (1, 2, 3):
            flapping.send_signal(signal.SIGCONT)
            self.story(flapping, "SERVING")
            flapping.send_signal(signal.SIGSTOP)
            self.until(lambda: re.search(rf"{flapping.address} sent no .* idle event {event} of 3", monitor.log))
        self.assertEqual(len(self.story(flapping, "EVICTED")["idle_events"]), 3)
        told = self.roost("why", flapping.address)
        for fact in (rf"EVICTED +since [\d:]+ by monitor {monitor.address}: 3 idle events within 5m",
                     "session is alive", "2 of 3 providers of demo.Greeter are serving",
                     "returns after 2s more of clean heartbeats"):
            self.assertRegex(told, fact)
        self.assertRegex(self.roost("ls"), rf"{flapping.address} +EVICTED")
        flapping.send_signal(signal.SIGCONT)
        self.until(lambda: self.story(flapping, "SERVING")["by"] == f"monitor {monitor.address}")

    def test_each_way_of_going_has_its_own_answer_which_outlives_the_server_and_the_monitor(self) -> None:
        monitor = self.monitor()
        drained, cordoned, stuck, crashed = (self.serve("lab-server") for _ in range(4))
        lost = self.serve("lab-server", "--session-timeout", "1s")
        self.until(lambda: monitor.log.count("following") == 5)
        self.roost("cordon", cordoned.address, "--reason", "bad disk", "--for", "1h")
        self.launch(program("roost"), "call", stuck.address, "lab.Lab/BlockLoop", "{}")
        self.assertIn("its event loop is stuck", self.story(stuck, "EVICTED")["evidence"])
        lost.send_signal(signal.SIGSTOP)
        self.until(lambda: f"{lost.address} has lost its session" in monitor.log)
        for server in (drained, cordoned):
            server.stop()
        for server in (crashed, stuck, lost):
            server.kill()
        self.story(crashed, "CRASHED")
        self.story(drained, "DRAINED")

        monitor.stop()
        self.monitor(at=monitor.address)
        self.assertIn("on purpose", self.story(drained, "DRAINED")["evidence"])
        self.assertIn("refuses connections", self.story(crashed, "CRASHED")["evidence"])
        cordon = self.story(cordoned, "CORDONED")
        self.assertEqual((cordon["evidence"], "@" in cordon["by"], cordon["returns"][:3]), ("bad disk", True, "at "))
        self.assertIn("its event loop is stuck", self.roost("why", stuck.address))
        self.assertRegex(self.roost("why", lost.address), "SESSION_LOSS .* its nodes vanished")

    def test_a_cordon_is_noted_by_doctor_and_its_running_out_is_recorded(self) -> None:
        monitor = self.monitor()
        server, _ = self.serve("greeter-server"), self.serve("greeter-server")
        self.roost("cordon", server.address, "--reason", "bad disk")
        self.assertRegex(self.roost("doctor"), rf"note +demo.Greeter {server.address} +cordoned: bad disk")
        self.until(lambda: "bad disk" in monitor.log)
        self.roost("cordon", server.address, "--for", "3s")
        self.until(lambda: self.story(server, "SERVING")["evidence"] == "the cordon ran out")

    def test_routes_that_take_every_call_are_named(self) -> None:
        stable, canary = self.serve("greeter-server"), self.serve("greeter-server", ROOST_TAGS="track=canary")
        note = "routes give all calls of demo.Greeter to others"
        self.roost("route", "set", "demo.Greeter", "track=canary", "100%")
        self.assertIn(note, self.roost("why", stable.address))
        self.assertNotIn(note, self.roost("why", canary.address))
        self.roost("cordon", canary.address)
        self.assertNotIn(note, self.roost("why", stable.address))

    def test_a_filter_does_not_hide_the_monitor(self) -> None:
        self.monitor()
        server = self.serve("greeter-server", ROOST_FILTER="track=stable")
        self.until(lambda: "JOIN" in self.roost("why", server.address, ROOST_FILTER="track=stable"))

    def test_a_dry_run_only_records(self) -> None:
        monitor = self.monitor("--dry-run")
        frozen, _ = self.serve("greeter-server"), self.serve("greeter-server")
        self.until(lambda: f"following {frozen.address}" in monitor.log)
        frozen.send_signal(signal.SIGSTOP)
        self.until(lambda: "EVICTION (dry run)" in self.roost("why", frozen.address))
        self.assertIn("2 of 2 providers", self.roost("why", frozen.address))
        self.assertEqual(http(monitor.address, "/readyz")[0], 200)


if __name__ == "__main__":
    unittest.main()
