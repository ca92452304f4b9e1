"""Containers, certificates, metrics, and an outage of ZooKeeper."""

import asyncio
import json
import os
import shutil
import subprocess
import threading
import unittest
from typing import Any
from urllib.parse import quote

from stage import Stage, http, metric, program

HELLO = ["demo.Greeter/Hello", '{"name":"x"}']


class Certificates(Stage):
    def issue(self, name: str, *, by: str = "", holder: str = "demo.Greeter", days: int = 30) -> dict[str, str]:
        """Without an issuer, an authority."""
        def openssl(*words: str, given: bytes = b"") -> bytes:
            return subprocess.run(["openssl", *words], input=given, cwd=self.scratch, capture_output=True,
                                  check=True).stdout
        request = ["req", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key",
                   "-subj", f"/CN={name}"]
        if by:
            openssl("x509", "-req", "-CA", f"{by}.pem", "-CAkey", f"{by}.key", "-days", str(days), "-copy_extensions",
                    "copy", "-out", f"{name}.pem", given=openssl(*request, "-addext", f"subjectAltName=DNS:{holder}"))
        else:
            openssl(*request, "-x509", "-out", f"{name}.pem")
        return {"ROOST_TLS_CERTIFICATE": f"{self.scratch}/{name}.pem", "ROOST_TLS_KEY": f"{self.scratch}/{name}.key",
                "ROOST_TLS_CA": f"{self.scratch}/ca.pem"}

    def setUp(self) -> None:
        super().setUp()
        self.start_zookeeper()
        self.issue("ca")
        self.environment |= self.issue("operator", by="ca", holder="operator.test")

    def page(self, address: str, path: str) -> str:
        port = address.split(":")[1]
        return subprocess.check_output(
            ["curl", "-sf", "--noproxy", "*", "--cacert", "ca.pem", "--cert", "operator.pem", "--key", "operator.key",
             "--resolve", f"demo.Greeter:{port}:127.0.0.1", f"https://demo.Greeter:{port}{path}"],
            cwd=self.scratch, text=True)

    def test_a_server_runs_as_a_container_would_and_takes_new_certificates_under_load(self) -> None:
        address = self.reserve()
        del self.environment["ROOST_THREADS"]
        server = self.launch(
            "bwrap", "--ro-bind", "/", "/", "--unshare-user", "--uid", "65534", "--unshare-pid", "--as-pid-1",
            "--die-with-parent", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/sys/fs/cgroup",
            "--ro-bind", self.write("cpu.max", "100000 100000"), "/sys/fs/cgroup/cpu.max", program("greeter-server"),
            ROOST_LISTEN=address.replace("127.0.0.1", "0.0.0.0"),
            ROOST_ADVERTISE=address.replace("127.0.0.1", "localhost"), **self.issue("server", by="ca"))
        self.until(lambda: "registered /" in server.log)
        with open(f"/proc/{server.pid}/task/{server.pid}/children") as children:
            inner = int(children.read())
        threads = subprocess.check_output(f"cat /proc/{inner}/task/*/comm", shell=True, text=True)
        self.assertEqual(threads.count("roost-loop"), 1)
        self.assertRegex(self.roost("doctor", "demo.Greeter"), rf"ok +demo.Greeter localhost:{address.split(':')[1]}")
        self.assertEqual([self.page(address, path) for path in ("/livez", "/readyz")], ["ok\n"] * 2)

        def expiry() -> float:
            return float(self.page(address, "/metrics").rsplit("roost_tls_certificate_expiry_timestamp_seconds ")[-1])
        before = expiry()
        load = self.start_load(*HELLO, "--rate", "500")
        self.issue("next", by="ca", days=60)
        os.replace(self.scratch / "next.pem", self.scratch / "server.pem")
        self.until(lambda: "it is not the key of the first certificate" in server.log)
        self.assertEqual(expiry(), before)
        os.replace(self.scratch / "next.key", self.scratch / "server.key")
        self.until(lambda: expiry() >= before + 30 * 86400)
        self.roost("call", *HELLO)
        self.assertEqual(self.finish_load(load)["errors"], 0)

        os.kill(inner, 15)
        self.assertEqual(server.wait(), 0)

    def test_a_wildcard_address_is_never_listed_and_a_handler_sees_its_caller(self) -> None:
        port = self.reserve().split(":")[1]
        self.serve("lab-server", at=f"0.0.0.0:{port}", **self.issue("lab", by="ca", holder="lab.Lab"))
        reply = json.loads(self.roost("call", "lab.Lab/Echo", "{}"))
        self.assertEqual((reply["servedBy"], reply["caller"]), (f"127.0.0.1:{port}", "tls:operator.test"))

    def test_probes_and_a_proxys_callers_can_do_without_tls_while_calls_keep_it(self) -> None:
        probes = self.reserve()
        server = self.serve("greeter-server", "--probe-listen", probes, **self.issue("server", by="ca"))
        self.assertEqual([http(probes, path)[0] for path in ("/livez", "/readyz", "/metrics")], [200, 200, 501])
        self.assertEqual(http(probes, f"/{HELLO[0]}", HELLO[1])[0], 404)
        self.assertEqual(http(server.address, "/livez")[0], 400)

        proxy = self.serve("roost", "proxy", "--plain-callers")
        self.assertEqual(http(proxy.address, f"/{HELLO[0]}", HELLO[1])[0], 200)
        server.stop()
        self.serve("greeter-server", "--tls", "off")
        self.until(lambda: "does not speak TLS" in http(proxy.address, f"/{HELLO[0]}", HELLO[1])[1])

    def test_describe_asks_for_the_name_that_an_address_does_not_tell(self) -> None:
        server = self.serve("greeter-server", **self.issue("greeter", by="ca"))
        self.assertIn("as --tls-server-name", self.roost("describe", server.address, status=1))
        self.assertIn("demo.Greeter", self.roost("describe", server.address, "--tls-server-name", "demo.Greeter"))

    def test_prometheus_finds_and_scrapes_a_server_over_tls(self) -> None:
        monitor = self.serve("roost-monitor", **self.issue("monitor", by="ca", holder="roost.v1.Monitor"))
        server = self.serve("greeter-server", **self.issue("greeter", by="ca"))
        files = {"ca_file": "ca.pem", "cert_file": "operator.pem", "key_file": "operator.key"}
        job = {"job_name": "greeter", "scrape_interval": "500ms", "scheme": "https",
               "tls_config": files | {"server_name": "demo.Greeter"},
               "http_sd_configs": [{"url": f"https://{monitor.address}/targets", "refresh_interval": "500ms",
                                    "tls_config": files | {"server_name": "roost.v1.Monitor"}}],
               "relabel_configs": [{"source_labels": ["__meta_roost_interfaces"], "regex": ".*,demo.Greeter,.*",
                                    "action": "keep"}]}
        prometheus = self.reserve()
        self.launch("prometheus", "--config.file", self.write("prometheus.yml", json.dumps({"scrape_configs": [job]})),
                    "--web.listen-address", prometheus, "--storage.tsdb.path", f"{self.scratch}/data")
        self.until(lambda: server.address in http(prometheus, "/api/v1/query?query=roost_registry_connected")[1])

    def test_doctor_tells_the_faults_apart(self) -> None:
        self.issue("other-ca")
        pairs = {"ok": self.issue("good", by="ca"), "unreachable": self.issue("dead", by="ca"),
                 "expired": self.issue("old", by="ca", days=-1), "wrong CA": self.issue("stranger", by="other-ca"),
                 "wrong name": self.issue("misnamed", by="ca", holder="shop.Orders")}
        servers = {verdict: self.serve("greeter-server", **pair) for verdict, pair in pairs.items()}
        servers["unreachable"].kill()
        servers["unreachable"].wait()

        def verdicts(**variables: str) -> dict[str, str]:
            checks = self.report("doctor", "demo.Greeter", status=1, **variables)["checks"]
            return {check["subject"].split()[-1]: check["verdict"] for check in checks if ":" in check["subject"]}
        self.assertEqual(verdicts(), {server.address: verdict for verdict, server in servers.items()})
        for verdict in ("expired", "wrong CA"):
            self.assertEqual(verdicts(**pairs[verdict])[servers["ok"].address], verdict)


class Metrics(Stage):
    def check(self, address: str) -> None:
        status, text = http(address, "/metrics")
        checked = subprocess.run(["promtool", "check", "metrics"], input=text, text=True, capture_output=True)
        self.assertEqual((status, checked.returncode, checked.stdout + checked.stderr), (200, 0, ""))

    def test_prometheus_scrapes_the_servers_that_it_finds_through_the_monitor(self) -> None:
        self.start_zookeeper()
        monitor = self.monitor()
        servers = [self.serve("greeter-server") for _ in range(2)]
        prometheus, own_port = self.reserve(), self.reserve()
        settings = {"scrape_configs": [{"job_name": "roost", "scrape_interval": "500ms", "http_sd_configs": [
            {"url": f"http://{monitor.address}/targets", "refresh_interval": "500ms"}]}]}
        self.launch("prometheus", "--config.file", self.write("prometheus.yml", json.dumps(settings)),
                    "--web.listen-address", prometheus, "--storage.tsdb.path", f"{self.scratch}/data")
        load = self.start_load(*HELLO, "--rate", "200", "--metrics-listen", own_port)
        for address in (monitor.address, servers[0].address, own_port):
            self.check(address)
        self.assertGreater(metric(own_port, "roost_client_call_duration_seconds_count"), 100)
        calls = self.finish_load(load)["calls"]

        def scraped() -> Any:
            query = quote('roost_server_calls_total{interface="demo.Greeter",code="OK"}')
            status, body = http(prometheus, f"/api/v1/query?query={query}")
            found = json.loads(body)["data"]["result"] if status == 200 else []
            return {each["metric"]["instance"]: int(each["value"][1]) for each in found}
        self.until(lambda: sum(scraped().values()) == calls)
        self.assertEqual(set(scraped()), {server.address for server in servers})

    def test_a_server_without_metrics_has_no_rates_and_is_no_target(self) -> None:
        self.start_zookeeper()
        monitor = self.monitor()
        metered, unmetered = self.serve("greeter-server"), self.serve("greeter-server", "--metrics=false")
        self.until(lambda: monitor.log.count("following") == 2)
        self.assertEqual({each["address"]: "rates" in each for each in self.report("ls")["providers"]},
                         {metered.address: True, unmetered.address: False})
        groups = json.loads(self.until(lambda: (page := http(monitor.address, "/targets"))[0] == 200 and page[1]))
        self.assertEqual([group["targets"] for group in groups], [[metered.address]])

    def test_authentication_covers_reflection_and_metrics_and_not_the_probes(self) -> None:
        server = self.serve("ledger-server", "--token", "sesame", ROOST_REGISTRY="")
        self.assertEqual([http(server.address, path)[0] for path in ("/metrics", "/livez", "/readyz")], [401, 200, 200])
        self.assertEqual(http(server.address, "/metrics", authorization="Bearer sesame")[0], 200)
        self.assertIn("bearer token", self.roost("describe", server.address, "lab.Ledger", status=1))
        token = self.write("token", "\ufeffAuthorization: Bearer sesame \r\n\r\n")
        self.assertIn("servedBy", self.roost("call", server.address, "lab.Ledger/Get", "{}", "-H", f"@{token}"))

    def test_a_server_whose_workers_are_stuck_is_not_live_and_still_gives_its_metrics(self) -> None:
        server = self.serve("lab-server", "--workers", "1", "--max-concurrent-calls", "1", ROOST_REGISTRY="")
        self.assertEqual(http(server.address, "/lab.Lab/Block", "{}", connect_timeout_ms="1000")[0], 504)
        self.until(lambda: http(server.address, "/livez")[0] == 503)
        self.assertEqual(metric(server.address, 'roost_server_busy_workers{pool="calls"}'), 1)


class Relay:
    """Passes connections on. Once it is cut it swallows those of the native protocol, which heartbeats use."""

    def __init__(self, address: str, target: str) -> None:
        self.cut = False
        self.address, self.target = address.split(":"), target.split(":")
        threading.Thread(target=asyncio.run, args=(self.serve(),), daemon=True).start()

    async def serve(self) -> None:
        await (await asyncio.start_server(self.join, self.address[0], int(self.address[1]))).serve_forever()

    async def join(self, near_in: asyncio.StreamReader, near_out: asyncio.StreamWriter) -> None:
        first = await near_in.read(1)
        far_in, far_out = await asyncio.open_connection(self.target[0], int(self.target[1]))
        far_out.write(first)
        await asyncio.gather(self.copy(near_in, far_out, native=first == b"\x1e"), self.copy(far_in, near_out),
                             return_exceptions=True)

    async def copy(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter, native: bool = False) -> None:
        while data := await source.read(65536):
            if not (self.cut and native):
                sink.write(data)
        sink.close()


class Outage(Stage):
    def lose_zookeeper(self, wiped: bool) -> None:
        zookeeper = self.start_zookeeper()
        self.environment |= {"ROOST_SESSION_TIMEOUT": "4s", "ROOST_STATE_DIR": f"{self.scratch}/state"}
        servers = [self.serve("greeter-server") for _ in range(3)]
        own_port = self.reserve()
        load = self.start_load(*HELLO, "--rate", "300", "--metrics-listen", own_port)
        self.assertEqual(metric(own_port, "roost_registry_connected"), 1)
        self.until(lambda: len(list(self.scratch.glob("state/*/*.json"))) == 4)

        zookeeper.kill()
        self.until(lambda: metric(own_port, "roost_registry_snapshot_age_seconds") > 5)
        for server in servers:
            self.assertEqual(http(server.address, "/readyz")[0], 200)
            self.assertEqual(metric(server.address, "roost_registry_connected"), 0)
            self.assertEqual(server.log.count("[warning]"), 1, server.log)
        self.assertIn("Hello, x", self.roost("call", *HELLO))
        self.assertRegex(self.roost("doctor", "--registry-wait", "200ms", status=1), "unreachable +ZooKeeper")

        if wiped:
            shutil.rmtree(self.scratch / "zookeeper")
        self.start_zookeeper()
        self.until(lambda: all(metric(each, "roost_registry_connected") for each in
                               (own_port, *(server.address for server in servers))))
        self.until(lambda: len(self.report("ls")["providers"]) == 3)
        self.outlast_a_second_of(load)
        report = self.finish_load(load)
        self.assertEqual((report["errors"], report["first_error"]), (0, ""))

    def test_no_call_fails_while_zookeeper_is_away(self) -> None:
        self.lose_zookeeper(wiped=False)

    def test_nor_when_it_comes_back_empty(self) -> None:
        self.lose_zookeeper(wiped=True)

    def test_a_monitor_that_is_cut_off_removes_nobody_and_doctor_says_why(self) -> None:
        self.start_zookeeper()
        own, front = self.reserve(), self.reserve()
        relay = Relay(front, own)
        monitor = self.monitor("--advertise", front, at=own)
        servers = [self.serve("greeter-server") for _ in range(4)]
        self.until(lambda: monitor.log.count("following") == 4 and "holding" not in self.roost("doctor"))
        load = self.start_load(*HELLO, "--rate", "300")

        relay.cut = True
        self.until(lambda: metric(own, "roost_monitor_self_preservation") == 1)
        for _ in range(4):
            self.outlast_a_second_of(load)
        self.assertEqual(metric(own, 'roost_monitor_events_total{kind="eviction"}'), 0)
        self.assertIn("self-preservation: 4 of 4 servers are silent",
                      self.roost("doctor", "--protocol", "grpc", status=1))
        monitor.kill()
        self.outlast_a_second_of(load)
        report = self.finish_load(load)
        self.assertEqual((report["errors"], len(report["by_provider"])), (0, len(servers)))


if __name__ == "__main__":
    unittest.main()
