"""Calling and describing a service without its .proto file, from the command line and from other languages."""

import base64
import json
import re
import signal
import subprocess
import sys
import unittest
from typing import Any

import grpc  # type: ignore[import]
from stage import ROOT, Stage, http, metric

HELLO = "demo.Greeter/Hello"
TESTS = "grpc.testing.TestService"


class FirstService(Stage):
    def test_a_server_is_called_by_address_and_then_by_name(self) -> None:
        server = self.serve("greeter-server", ROOST_REGISTRY="")
        reply = json.loads(self.roost("call", server.address, HELLO, '{"name":"x"}'))
        self.assertEqual(reply, {"message": "Hello, x", "servedBy": server.address})
        self.assertEqual(server.stop(), 0)

        self.start_zookeeper()
        self.serve("greeter-server", at=server.address)
        self.assertRegex(self.roost("ls"), rf"\ndemo.Greeter +{server.address} +SERVING")
        self.assertEqual(json.loads(self.roost("call", HELLO, '{"name":"x"}')), reply)
        self.assertLess(len((ROOT / "examples/greeter/server.cpp").read_text().splitlines()), 30)

    def test_a_request_is_read_as_people_save_it(self) -> None:
        server = self.serve("greeter-server", ROOST_REGISTRY="")
        saved = '\ufeff{\r\n  "name": "Zoë"\r\n}\r\n\r\n'
        ways: list[list[str]] = [[f"@{self.write('request.json', saved)}"], ["-"], []]
        for words in ways:
            self.assertIn("Hello, Zoë", self.roost("call", server.address, HELLO, *words, given=saved))
        self.assertIn("did you mean name?", self.roost("call", server.address, HELLO, '{"nmae":"x"}', status=1))
        self.assertIn("No such file", self.roost("call", server.address, HELLO, "@absent.json", status=1))

    def test_streams_are_lines_of_json(self) -> None:
        server = self.serve("interop-server", ROOST_REGISTRY="")
        sizes = '{"responseParameters": [{"size": 1}, {"size": 2}]}'
        replies = '{"payload":{"body":"AA=="}}\n{"payload":{"body":"AAA="}}\n'
        for address in (server.address, f"grpc://{server.address}"):
            self.assertEqual(self.roost("call", address, f"{TESTS}/StreamingOutputCall", sizes), replies)
            self.assertEqual(self.roost("call", address, f"{TESTS}/FullDuplexCall", given=f"{sizes}\r\n\r\n{sizes}"),
                             2 * replies)
            self.assertEqual(self.roost("call", address, f"{TESTS}/StreamingInputCall", given=replies),
                             '{"aggregatedPayloadSize":3}\n')
        broken = self.roost("call", server.address, f"{TESTS}/StreamingInputCall", given=replies + "{", status=1)
        self.assertIn("standard input, line 3", broken)
        self.assertNotIn("aggregated", broken)

    def test_describe_needs_no_proto_file(self) -> None:
        self.start_zookeeper()
        server = self.serve("ledger-server")
        self.assertIn("rpc Get(lab.Note) returns (lab.Note);  // idempotent", self.roost("describe", "lab.Ledger"))
        self.assertIn("  int64 number = 2;\n", self.roost("describe", "lab.Note"))
        self.assertEqual([each["name"] for each in self.report("describe", "lab.Ledger/Tune")["methods"]], ["Tune"])
        self.assertIn("lab.Ledger", self.report("describe", server.address)["interfaces"])
        self.assertIn("did you mean lab.Ledger?", self.roost("describe", "lab.Leger", status=1))


class FailedCalls(Stage):
    def test_a_failure_names_its_attempts_and_its_trace_is_in_the_servers_log(self) -> None:
        self.start_zookeeper()
        server = self.serve("ledger-server", "--log-format", "json", ROOST_REGISTRY_WAIT="30s")
        self.until(lambda: "registered /" in server.log)
        told = self.roost("call", "-v", "lab.Ledger/Charge", '{"number": 60000}', "--timeout", "500ms", status=1)
        self.assertRegex(told, rf"#1 {server.address} DEADLINE_EXCEEDED \(handler may have run\).*not retried")
        trace = re.findall(r"DEADLINE_EXCEEDED lab.Ledger/Charge after \S+ trace=(\w{32})", told)[0]
        self.until(lambda: trace in server.log)
        logged = [line for line in map(json.loads, server.log.splitlines()) if line.get("trace") == trace]
        self.assertEqual([line["level"] for line in logged], ["warning"])
        calls = 'roost_server_calls_total{interface="lab.Ledger",method="Charge"'
        self.until(lambda: metric(server.address, calls) - metric(server.address, calls + ',code="OK"') == 1)

        facts = self.report("call", "lab.Ledger/Charge", '{"number": 60000}', "--timeout", "500ms", status=1)["error"]
        self.assertEqual((facts["code"], facts["execution"]), ("DEADLINE_EXCEEDED", "may_have_run"))
        self.assertEqual([attempt["address"] for attempt in facts["attempts"]], [server.address])

    def test_a_nested_call_says_whose_deadline_it_had(self) -> None:
        front, back = (self.serve("lab-server", ROOST_REGISTRY="") for _ in range(2))
        request = json.dumps({"text": base64.b64encode(back.address.encode()).decode(), "number": 60000})
        trace = "4bf92f3577b34da6a3ce929d0e0e4736"
        status, body = http(front.address, "/lab.Lab/Forward", request, connect_timeout_ms="1500",
                            traceparent=f"00-{trace}-00f067aa0ba902b7-01")
        self.assertEqual((status, json.loads(body)["trace"]), (504, trace))
        self.until(lambda: f"(deadline inherited from lab.Lab/Forward) trace={trace}" in front.log)
        self.until(lambda: trace in back.log)

    def test_no_providers_comes_with_the_reason(self) -> None:
        self.start_zookeeper()
        servers = [self.serve("greeter-server", "--tags", tags) for tags in ("track=canary", "track=stable")]
        self.assertIn("did you mean demo.Greeter?", self.roost("call", "demo.Greter/Hello", "{}", status=1))
        self.assertIn("did you mean Hello?", self.roost("call", "demo.Greeter/hello", "{}", status=1))
        self.roost("route", "set", "demo.Greeter", "track=canary", "0%")
        self.roost("cordon", servers[1].address, "--force")
        self.assertIn("2 registered: 1 cordoned, 1 excluded by a route", self.roost("call", HELLO, "{}", status=1))


class OtherLanguages(Stage):
    def test_curl_gets_standard_json_and_named_mistakes(self) -> None:
        server = self.serve("greeter-server", ROOST_REGISTRY="")
        curl = ["curl", "-s", "--noproxy", "*", "-H", "content-type: application/json", f"{server.address}/{HELLO}"]
        self.assertEqual(json.loads(subprocess.check_output([*curl, "-d", '{"name":"7"}']))["message"], "Hello, 7")
        status, body = http(server.address, f"/{HELLO}", '{"id":"7"}')
        self.assertEqual((status, json.loads(body)["execution"]), (400, "did_not_run"))
        self.assertRegex(json.loads(body)["message"], r"\bid\b")

    def test_the_python_example_finds_a_provider_and_calls_it(self) -> None:
        self.start_zookeeper()
        server, cordoned, weightless = (self.serve("greeter-server") for _ in range(3))
        self.roost("uncordon", server.address)
        self.roost("cordon", cordoned.address, "--for", "1h")
        self.roost("weight", weightless.address, "0")
        example = ROOT / "examples/python/call_by_name.py"
        for turn in range(6):
            if turn == 3:
                self.roost("cordon", server.address, "--for", "1s", "--force")
                self.until(lambda: self.report("why", server.address)["state"] == "SERVING")
            printed = subprocess.check_output([sys.executable, example, self.zookeeper_address, HELLO, '{"name":"Py"}'],
                                              env=self.environment | {"no_proxy": "*"})
            self.assertEqual(json.loads(printed), {"message": "Hello, Py", "servedBy": server.address})
        self.assertLessEqual(len(example.read_text().splitlines()), 30)


class Proxy(Stage):
    def setUp(self) -> None:
        super().setUp()
        self.zookeeper = self.start_zookeeper()

    def test_it_finds_new_interfaces_and_loses_no_call_in_a_deploy(self) -> None:
        proxy = self.serve("roost", "proxy")
        self.assertEqual(http(proxy.address, "/lab.Ledger/Charge", "{}")[0], 404)
        servers = [self.serve("ledger-server") for _ in range(2)]
        self.until(lambda: http(proxy.address, "/lab.Ledger/Charge", "{}")[0] == 200)
        self.assertIn("did you mean lab.Ledger?", http(proxy.address, "/lab.Leger/Charge", "{}")[1])
        self.assertEqual([each["address"] for each in self.report("ls")["providers"]],
                         sorted(server.address for server in servers))

        load = self.start_load(f"grpc://{proxy.address}", "lab.Ledger/Charge", '{"number": 5}', "--rate", "500")
        for server in list(servers):
            self.assertEqual(server.stop(), 0)
            servers.append(self.serve("ledger-server"))
        self.outlast_a_second_of(load)
        report = self.finish_load(load)
        for server in servers:
            server.stop()
        self.assertEqual((report["errors"], report["first_error"]), (0, ""))
        self.assertEqual(sum(int(server.out.split()[-1]) for server in servers), report["calls"] + 1)

    def test_its_errors_say_whether_the_real_handler_ran(self) -> None:
        server = self.serve("ledger-server")
        self.serve("greeter-server")
        proxy = self.serve("roost", "proxy", "lab.Ledger")

        def failure(path: str, **headers: str) -> tuple[int, str]:
            status, body = http(proxy.address, path, '{"number": 60000}', **headers)
            return status, json.loads(body)["execution"]
        self.assertEqual(failure(f"/{HELLO}"), (404, "did_not_run"))
        self.assertEqual(failure("/lab.Ledger/Charge", origin="http://any.test"), (403, "did_not_run"))
        self.assertIn("UNIMPLEMENTED", self.run_program("greeter-client", status=1,
                                                        ROOST_REGISTRY=f"static://{proxy.address}"))
        self.assertEqual(failure("/lab.Ledger/Charge", connect_timeout_ms="1000"), (504, "may_have_run"))
        self.roost("call", "lab.Ledger/Tune", json.dumps({"text": base64.b64encode(b"fail").decode()}))
        self.assertEqual(failure("/lab.Ledger/Charge"), (500, "ran"))
        server.stop()
        self.assertEqual(failure("/lab.Ledger/Charge"), (503, "did_not_run"))

    def test_it_repeats_only_an_idempotent_call_whose_server_dies(self) -> None:
        servers = [self.serve("ledger-server") for _ in range(3)]
        proxy = self.serve("roost", "proxy")
        for method, expected in (("Get", 0), ("Charge", 1)):
            call = self.launch("curl", "-sf", "--noproxy", "*", "--json", '{"number": 3000}',
                               f"{proxy.address}/lab.Ledger/{method}")
            busy = self.until(lambda: next((each for each in servers if metric(
                each.address, 'roost_server_calls_in_flight{interface="lab.Ledger"')), None))
            busy.send_signal(signal.SIGKILL)
            self.assertEqual(min(call.wait(), 1), expected)

    def test_without_zookeeper_it_starts_from_its_snapshots_or_not_at_all(self) -> None:
        self.serve("greeter-server")
        state = self.scratch / "state"
        self.assertEqual(self.serve("roost", "proxy", "--state-dir", str(state)).stop(), 0)
        self.zookeeper.kill()
        proxy = self.serve("roost", "proxy", "--state-dir", str(state), "--registry-wait", "1s")
        self.until(lambda: http(proxy.address, f"/{HELLO}", '{"name":"x"}')[0] == 200)
        self.assertIn("registry unreachable", self.roost("proxy", "--registry-wait", "100ms", status=1))

    def test_a_stock_grpc_client_gets_streams_metadata_and_statuses(self) -> None:
        self.serve("interop-server")
        proxy = self.serve("roost", "proxy")
        channel = self.enterContext(grpc.insecure_channel(proxy.address, [("grpc.enable_http_proxy", 0)]))
        duplex: Any = channel.stream_stream(f"/{TESTS}/FullDuplexCall")
        one_byte, status_5 = b"\x12\x02\x08\x01", b"\x3a\x02\x08\x05"

        call = duplex(iter([one_byte] * 1000), metadata=[("x-grpc-test-echo-trailing-bin", b"\x00\xff")])
        self.assertEqual(list(call), [b"\n\x03\x12\x01\x00"] * 1000)
        self.assertIn(("x-grpc-test-echo-trailing-bin", b"\x00\xff"), call.trailing_metadata())
        self.assertEqual(duplex(iter([status_5])).code(), grpc.StatusCode.NOT_FOUND)
        self.assertEqual(channel.unary_unary(f"/{TESTS}/EmptyCall")(b""), b"")
        self.assertEqual(proxy.stop(), 0)


if __name__ == "__main__":
    unittest.main()
