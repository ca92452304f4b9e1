"""grpcurl and Connect's own client call greeter-server. Neither is a Debian package, so ./run check-all runs this."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from programs import SERVER_NAME, make_certificate, serve

HERE = Path(__file__).resolve().parent


def run(*command: object, **environment: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([str(word) for word in command], env=os.environ | environment, text=True, timeout=60,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)


class StockTools(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = self.enterContext(tempfile.TemporaryDirectory())
        self.certificate, key = make_certificate(self.scratch)
        flags = ["--tls", "permissive", "--tls-certificate", self.certificate, "--tls-key", key]
        self.address = self.enterContext(serve("greeter-server", *flags)).address

    def test_grpcurl_needs_no_proto_file(self) -> None:
        for security in ["-plaintext"], ["-cacert", self.certificate, "-servername", SERVER_NAME]:
            self.assertIn("demo.Greeter\n", run("grpcurl", *security, self.address, "list").stdout)
            self.assertIn("rpc Hello ( .demo.HelloRequest ) returns ( .demo.HelloReply );",
                          run("grpcurl", *security, self.address, "describe").stdout)
            reply = run("grpcurl", *security, "-d", '{"name": "Ada"}', self.address, "demo.Greeter/Hello").stdout
            self.assertEqual(json.loads(reply), {"message": "Hello, Ada", "servedBy": self.address})
            self.assertIn("InvalidArgument\n  Message: name is empty",
                          run("grpcurl", *security, self.address, "demo.Greeter/Hello").stdout)

    def test_connects_client_in_each_of_its_unary_forms(self) -> None:
        schema = f"{self.scratch}/greeter.binpb"
        run("protoc", "-I", HERE.parents[1] / "examples/greeter", "-o", schema, "greeter.proto").check_returncode()
        lines = run("node", HERE / "connect_client.cjs", schema, f"http://{self.address}").stdout.splitlines()
        self.assertEqual(lines, ["Hello, Ada", "[invalid_argument] name is empty"] * 5)


if __name__ == "__main__":
    unittest.main()
