"""What peers may do to a server that has a cap on its memory, while a well-behaved caller loses no call."""

import contextlib
import gzip
import resource
import socket
import struct
import unittest
from collections.abc import Iterator

from stage import Process, Stage, http, metric, program

MIB = 1 << 20
HELLO = b"demo.Greeter/Hello"
PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"


def frame(kind: int, body: bytes = b"", call: int = 0, flags: int = 0, size: int | None = None) -> bytes:
    return struct.pack("<BBBBIQ", 0x1e, 1, kind, flags, len(body) if size is None else size, call) + body


def request(message: bytes, method: bytes = HELLO) -> bytes:
    return struct.pack("<Q25xH", 30_000_000, len(method)) + method + message


def h2(kind: int, body: bytes = b"", stream: int = 0, flags: int = 0) -> bytes:
    return len(body).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + body


def grpc_head(stream: int, more: bytes = b"", flags: int = 4) -> bytes:
    fields = {b":method": b"POST", b":scheme": b"http", b":authority": b"a", b":path": b"/" + HELLO,
              b"content-type": b"application/grpc"}
    block = b"".join(b"\0%c%s%c%s" % (len(key), key, len(value), value) for key, value in fields.items())
    return h2(1, block + more, stream, flags)


NATIVE = frame(1, struct.pack("<II", 0x1f, 16 * MIB))
HTTP2 = PREFACE + h2(4)
POST = b"POST /%s HTTP/1.1\r\ncontent-type: application/json\r\n" % HELLO


class Limits(Stage):
    def setUp(self) -> None:
        super().setUp()
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        self.address = self.reserve()
        self.server = self.serve_under_cap("greeter-server", self.address)
        self.load = self.start_load(self.address, HELLO.decode(), '{"name":"x"}', "--rate", "100")

    def tearDown(self) -> None:
        try:
            self.outlast_a_second_of(self.load)
            report = self.finish_load(self.load)
            self.assertEqual((report["errors"], report["first_error"]), (0, ""))
            self.assertNotIn("bad_alloc", self.server.log)
            self.assertIsNone(self.server.poll())
        finally:
            super().tearDown()

    def serve_under_cap(self, name: str, address: str) -> Process:
        server = self.launch("prlimit", f"--data={512 * MIB}", program(name), "--listen", address,
                             "--max-held-bytes", str(64 * MIB), ROOST_REGISTRY="")
        self.until(lambda: "listening on" in server.log)
        return server

    def connect(self, address: str = "") -> socket.socket:
        host, port = (address or self.address).split(":")
        return self.enterContext(socket.create_connection((host, int(port)), timeout=30))

    def answer_to(self, sent: bytes, holding: bytes) -> bool:
        peer, answer = self.connect(), b""
        peer.sendall(sent)
        while holding not in answer and (more := peer.recv(65536)):
            answer += more
        return holding in answer

    def pour(self, parts: Iterator[bytes]) -> None:
        """Sends until the server stops taking it, and reads nothing."""
        peer = self.connect()
        peer.settimeout(0.3)
        with contextlib.suppress(OSError):
            for part in parts:
                peer.sendall(part)

    def test_a_length_of_four_gibibytes(self) -> None:
        self.assertTrue(self.answer_to(NATIVE + frame(2, call=1, size=(1 << 32) - 1), b"oversized"))
        self.assertTrue(self.answer_to(POST + b"content-length: 4294967296\r\n\r\n", b" 413 "))
        self.pour(iter([HTTP2, grpc_head(1), h2(0, b"\0\xff\xff\xff\xff", 1)]))
        self.until(lambda: 'code="RESOURCE_EXHAUSTED"' in http(self.address, "/metrics")[1])

    def test_lengths_that_are_allowed_and_never_sent(self) -> None:
        for _ in range(100):
            self.pour(iter([NATIVE, frame(2, b"some", 1, size=32 * MIB)]))
            self.pour(iter([HTTP2, grpc_head(1), h2(0, b"\0\x01\0\0\0some", 1)]))
            self.pour(iter([POST, b"content-length: 16000000\r\n\r\nsome"]))

    def test_a_compression_bomb(self) -> None:
        bomb = gzip.compress(bytes(600 * MIB), 1)
        lying = bomb[:-4] + struct.pack("<I", MIB)
        for packed in (bomb, lying):
            self.assertTrue(self.answer_to(NATIVE + frame(2, request(packed), 1, flags=0x40), b"inflates to over"))

    def test_deep_nesting(self) -> None:
        self.assertTrue(self.answer_to(NATIVE + frame(2, request(b"\x13" * MIB), 1), b"not a valid"))
        self.assertIn("nested over 64", http(self.address, f"/{HELLO.decode()}", '{"a":' * MIB)[1])

    def test_ten_thousand_silent_connections(self) -> None:
        for number in range(10_000):
            self.connect().sendall((b"", NATIVE, HTTP2)[number % 3])
        self.until(lambda: metric(self.address, 'roost_connections{side="server"}') > 6000)

    def test_peers_that_send_most_of_a_large_message_and_stop(self) -> None:
        for _ in range(20):
            self.pour(iter([NATIVE, frame(2, call=1, size=16 * MIB), *[bytes(MIB)] * 15]))
            self.pour(iter([POST, b"content-length: 16000000\r\n\r\n", *[b" " * MIB] * 15]))
            self.pour(iter([HTTP2, *(grpc_head(stream) + h2(0, b"\0\0\x03\xf0\0" + bytes(250_000), stream)
                                     for stream in range(1, 120, 2))]))
        self.assertIn("at its limit of memory for messages that are still arriving", self.server.log)
        self.until(lambda: metric(self.address, "roost_server_held_bytes") < 64 * MIB)
        self.assertEqual(http(self.address, f"/{HELLO.decode()}", '{"name": "%s"}' % ("x" * MIB))[0], 200)

    def test_ten_thousand_peers_that_stop_after_the_first_byte_of_a_request(self) -> None:
        for number in range(10_000):
            self.connect().sendall((NATIVE + b"\x1e", POST)[number % 2])
        self.until(lambda: metric(self.address, 'roost_connections{side="server"}') > 5000)
        self.assertLess(metric(self.address, "roost_server_held_bytes"), MIB)

    def test_ten_thousand_peers_that_stop_within_a_small_message(self) -> None:
        parts = (NATIVE + frame(2, bytes(60_000), 1, size=61_000), POST + b"note: " + b"x" * 60_000)
        for number in range(10_000):
            self.pour(iter([parts[number % 2]]))
        self.until(lambda: metric(self.address, "roost_server_held_bytes") < 64 * MIB)

    def test_heads_that_are_short_on_the_wire_and_never_get_their_message(self) -> None:
        remember, repeat = b"\x40\x05a-bin\x7e" + b"," * 126, b"\xbe" * 14
        heads = [grpc_head(1, remember), *(grpc_head(stream, repeat) for stream in range(3, 2000, 2))]
        for _ in range(60):
            self.pour(iter([HTTP2, b"".join(heads)]))
        self.until(lambda: "at its limit of memory for messages that are still arriving" in self.server.log)

    def test_answers_that_are_given_no_window(self) -> None:
        no_window = PREFACE + h2(4, struct.pack(">HI", 4, 0))
        calls = b"".join(grpc_head(stream) + h2(0, b"\0\0\0\0\3\n\1x", stream, 1) for stream in range(1, 2000, 2))
        for _ in range(40):
            self.pour(iter([no_window, calls]))
        self.until(lambda: "unread while the server is short of memory" in self.server.log)

    def test_small_requests_in_large_bodies_whose_handlers_wait(self) -> None:
        address = self.reserve()
        server = self.serve_under_cap("lab-server", address)
        body = b'{"number": 60000}'.ljust(15 * MIB)
        for count, (coding, sent) in enumerate([(b"identity", body), (b"gzip", gzip.compress(body))] * 40, 1):
            head = b"content-encoding: %s\r\ncontent-length: %d\r\n\r\n" % (coding, len(sent))
            self.connect(address).sendall(POST.replace(HELLO, b"lab.Lab/Sleep") + head + sent)
            self.until(lambda: "bad_alloc" in server.log or metric(address, "roost_server_calls_in_flight") >= count)
            self.assertNotIn("bad_alloc", server.log)

    def test_streams_that_each_follow_a_large_request(self) -> None:
        peer = self.connect()
        peer.sendall(NATIVE)
        check = request(b"\x12\x80\x80\x80\x07" + bytes(14 * MIB), b"grpc.health.v1.Health/Check")
        for call in range(1, 200, 4):
            watch = frame(2, request(b"", b"grpc.health.v1.Health/Watch"), call + 2, flags=0x08)
            peer.sendall(frame(2, check, call) + watch)
        self.assertLess(self.server.status("VmRSS"), 200 * 1024)

    def test_a_peer_that_resets_its_calls_and_reads_no_answer(self) -> None:
        unknown = [grpc_head(stream, flags=5).replace(b"Hello", b"Hallo") for stream in range(1, 400_000, 2)]
        peer = self.connect()
        peer.sendall(HTTP2)
        with contextlib.suppress(OSError):
            for first in range(0, len(unknown), 1000):
                peer.sendall(b"".join(unknown[first:first + 1000]))
                peer.sendall(b"".join(h2(3, b"\0\0\0\x08", 2 * each + 1) for each in range(first, first + 1000)))
        self.until(lambda: "resets its calls and leaves their answers unread" in self.server.log)

    def test_peers_that_trickle(self) -> None:
        sent = [NATIVE + frame(2, request(b""), 1), HTTP2 + grpc_head(1), POST + b"content-length: 2\r\n\r\n{}"] * 100
        peers = [self.connect() for _ in sent]
        for place in range(max(map(len, sent))):
            for peer, whole in zip(peers, sent):
                peer.sendall(whole[place:place + 1])
        self.until(lambda: 'code="INVALID_ARGUMENT"} 200\n' in http(self.address, "/metrics")[1])

    def test_exhausted_descriptors(self) -> None:
        resource.prlimit(self.server.pid, resource.RLIMIT_NOFILE, (100, 100))
        peers = [self.connect() for _ in range(200)]
        self.until(lambda: "cannot accept connections" in self.server.log)
        self.outlast_a_second_of(self.load)
        self.assertEqual(self.server.log.count("cannot accept connections"), 1)
        for peer in peers:
            peer.close()
        self.assertEqual(http(self.address, "/readyz")[0], 200)

    def test_peers_that_never_read(self) -> None:
        call = request(b"\n\x80\x80\x04" + b"x" * 65536)
        for _ in range(20):
            self.pour(iter([NATIVE, *(frame(2, call, number) for number in range(1, 1400, 2))]))

    def test_floods_of_pings_cancels_and_resets(self) -> None:
        self.pour(iter([NATIVE, *[frame(5) * 10_000] * 500]))
        self.pour(iter([NATIVE, *[frame(4, call=1) * 10_000] * 100]))
        self.pour(iter([HTTP2, *[h2(6, bytes(8)) * 10_000] * 100]))
        self.pour(iter([HTTP2, *[h2(4) * 10_000] * 100]))
        self.pour(iter([HTTP2, *(grpc_head(stream) + h2(3, b"\0\0\0\x08", stream) for stream in range(1, 200_000, 2))]))


if __name__ == "__main__":
    unittest.main()
