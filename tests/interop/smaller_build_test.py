"""What a build without gRPC or HTTP serves: smaller_build_test.py GRPC HTTP, each ON or OFF."""

import os
import subprocess
import sys
import unittest

from programs import serve

WITH_GRPC, WITH_HTTP = (word == "ON" for word in sys.argv[1:])


def greets(*command: str) -> bool:
    return b"Hello, " in subprocess.run(command, capture_output=True, timeout=60, check=False).stdout


class SmallerBuild(unittest.TestCase):
    def test_it_serves_and_links_only_what_it_was_built_with(self) -> None:
        client = os.environ["PROGRAMS"] + "/greeter-client"
        with serve("greeter-server") as server:
            native = [client, "--registry", f"static://{server.address}"]
            curl = ["curl", "--noproxy", "*", "--json", '{"name": "Ada"}', f"{server.address}/demo.Greeter/Hello"]
            self.assertTrue(greets(*native))
            self.assertEqual(greets(*native, "--protocol", "grpc"), WITH_GRPC)
            self.assertEqual(greets(*curl), WITH_HTTP)
            self.assertEqual(greets(*curl, "--http2-prior-knowledge"), WITH_HTTP and WITH_GRPC)
        self.assertEqual(b"nghttp2" in subprocess.check_output(["ldd", client]), WITH_GRPC)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
