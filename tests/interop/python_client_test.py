"""Python's gRPC calls a Roost server: gRPC's interop cases, statuses, health and reflection."""

import queue
import tempfile
import unittest
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import grpc  # type: ignore[import]
from google.protobuf import any_pb2, descriptor_pb2, descriptor_pool  # type: ignore[import]
from programs import SERVER_NAME, Server, make_certificate, serve
from schemas import Method, message

Code = grpc.StatusCode
GZIP = grpc.Compression.Gzip
OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.ssl_target_name_override", SERVER_NAME)]
REQUEST_SIZES = [27182, 8, 1828, 45904]
RESPONSE_SIZES = [31415, 9, 2653, 58979]


def payload(size: int, **fields: Any) -> dict[str, Any]:
    return {"payload": {"body": bytes(size)}, **fields}


def asking_for(*sizes: int) -> dict[str, Any]:
    return {"response_parameters": [{"size": size} for size in sizes]}


def sizes_of(responses: Iterable[Any]) -> list[int]:
    return [len(response.payload.body) for response in responses]


class Connected(unittest.TestCase):
    server: Server
    channel: Any

    def setUp(self) -> None:
        self.server = self.enterContext(serve("interop-server"))
        self.channel = self.enterContext(grpc.insecure_channel(self.server.address, OPTIONS))

    def stub(self, path: str) -> Any:
        """Its requests are dictionaries of fields."""
        path = path if "/" in path else f"grpc.testing.TestService/{path}"
        method = Method(path)
        return getattr(self.channel, method.shape)(
            f"/{path}", lambda fields: method.request(**fields).SerializeToString(), method.response.FromString)

    def open(self, path: str, **options: Any) -> tuple["queue.Queue[Any]", Any]:
        """Gives a queue for its requests, which None ends, and the call."""
        requests: queue.Queue[Any] = queue.Queue()
        self.addCleanup(requests.put, None)
        stub = self.stub(path)
        return requests, getattr(stub, "future", stub)(iter(requests.get, None), **options)

    def failure(self, code: Any, call: Callable[[], object]) -> Any:
        with self.assertRaises(grpc.RpcError) as raised:
            call()
        self.assertEqual(raised.exception.code(), code, raised.exception)
        return raised.exception


class InteropCases(Connected):
    def test_empty_unary(self) -> None:
        self.assertEqual(self.stub("EmptyCall")({}).ByteSize(), 0)

    def test_large_unary(self) -> None:
        self.assertEqual(self.stub("UnaryCall")(payload(271828, response_size=314159)).payload.body, bytes(314159))

    def test_client_compressed_unary(self) -> None:
        call = self.stub("UnaryCall")
        requests = [payload(271828, response_size=314159, expect_compressed={"value": each}) for each in (True, False)]
        self.failure(Code.INVALID_ARGUMENT, lambda: call(requests[0]))
        self.assertEqual(sizes_of([call(requests[0], compression=GZIP), call(requests[1])]), [314159] * 2)

    def test_server_compressed_unary(self) -> None:
        for wanted in True, False:
            request = payload(271828, response_size=314159, response_compressed={"value": wanted})
            self.assertEqual(self.stub("UnaryCall")(request).payload.body, bytes(314159))

    def test_client_streaming(self) -> None:
        self.assertEqual(self.stub("StreamingInputCall")(map(payload, REQUEST_SIZES)).aggregated_payload_size, 74922)

    def test_client_compressed_streaming(self) -> None:
        call = self.stub("StreamingInputCall")
        requests = [payload(27182, expect_compressed={"value": True}), payload(45904)]
        self.failure(Code.INVALID_ARGUMENT, lambda: call(iter(requests[:1])))
        # Python chooses for the whole call, so the second is compressed too.
        self.assertEqual(call(iter(requests), compression=GZIP).aggregated_payload_size, 73086)

    def test_server_streaming(self) -> None:
        self.assertEqual(sizes_of(self.stub("StreamingOutputCall")(asking_for(*RESPONSE_SIZES))), RESPONSE_SIZES)

    def test_server_compressed_streaming(self) -> None:
        request = {"response_parameters": [{"size": 31415, "compressed": {"value": True}}, {"size": 92653}]}
        self.assertEqual(sizes_of(self.stub("StreamingOutputCall")(request)), [31415, 92653])

    def test_ping_pong(self) -> None:
        requests, call = self.open("FullDuplexCall")
        for sent, wanted in zip(REQUEST_SIZES, RESPONSE_SIZES):
            requests.put(payload(sent, **asking_for(wanted)))
            self.assertEqual(next(call).payload.body, bytes(wanted))
        requests.put(None)
        self.assertEqual((list(call), call.code()), ([], Code.OK))

    def test_empty_stream(self) -> None:
        self.assertEqual(list(self.stub("FullDuplexCall")(iter([]))), [])

    def test_custom_metadata(self) -> None:
        initial = ("x-grpc-test-echo-initial", "test_initial_metadata_value")
        trailing = ("x-grpc-test-echo-trailing-bin", b"\xab\xab\xab")
        _, unary = self.stub("UnaryCall").with_call(payload(271828, response_size=314159), metadata=[initial, trailing])
        requests = iter([payload(271828, **asking_for(314159))])
        duplex = self.stub("FullDuplexCall")(requests, metadata=[initial, trailing])
        self.assertEqual(sizes_of(duplex), [314159])
        for call in unary, duplex:
            self.assertEqual((list(call.initial_metadata()), list(call.trailing_metadata())), ([initial], [trailing]))

    def test_status_code_and_message(self) -> None:
        request = {"response_status": {"code": 2, "message": "test status message"}}
        for call in lambda: self.stub("UnaryCall")(request), lambda: list(self.stub("FullDuplexCall")(iter([request]))):
            self.assertEqual(self.failure(Code.UNKNOWN, call).details(), "test status message")

    def test_special_status_message(self) -> None:
        text = "\t\ntest with whitespace\r\nand Unicode BMP \u263a and non-BMP \U0001f608\t\n"
        request = {"response_status": {"code": 2, "message": text}}
        self.assertEqual(self.failure(Code.UNKNOWN, lambda: self.stub("UnaryCall")(request)).details(), text)

    def test_unimplemented_method(self) -> None:
        self.failure(Code.UNIMPLEMENTED, lambda: self.stub("UnimplementedCall")({}))

    def test_unimplemented_service(self) -> None:
        self.failure(Code.UNIMPLEMENTED, lambda: self.stub("grpc.testing.UnimplementedService/UnimplementedCall")({}))

    def test_cancel_after_begin(self) -> None:
        _, call = self.open("StreamingInputCall")
        call.cancel()
        self.assertEqual(call.code(), Code.CANCELLED)
        self.test_empty_unary()

    def test_cancel_after_first_response(self) -> None:
        requests, call = self.open("FullDuplexCall")
        requests.put(payload(27182, **asking_for(31415)))
        self.assertEqual(len(next(call).payload.body), 31415)
        call.cancel()
        self.failure(Code.CANCELLED, lambda: next(call))

    def test_timeout_on_sleeping_server(self) -> None:
        requests, call = self.open("FullDuplexCall", timeout=0.001)
        requests.put(payload(27182))
        self.failure(Code.DEADLINE_EXCEEDED, lambda: next(call))

    def test_concurrent_large_unary(self) -> None:
        calls = [self.stub("UnaryCall").future(payload(271828, response_size=314159)) for _ in range(1000)]
        self.assertEqual(sizes_of(call.result() for call in calls), [314159] * 1000)


class InteropCasesOverTls(InteropCases):
    certificate: str
    key: str

    @classmethod
    def setUpClass(cls) -> None:
        cls.certificate, cls.key = make_certificate(cls.enterClassContext(tempfile.TemporaryDirectory()))

    def setUp(self) -> None:
        flags = ["--tls-certificate", self.certificate, "--tls-key", self.key]
        self.server = self.enterContext(serve("interop-server", *flags))
        credentials = grpc.ssl_channel_credentials(Path(self.certificate).read_bytes())
        self.channel = self.enterContext(grpc.secure_channel(self.server.address, credentials, OPTIONS))


class Statuses(Connected):
    def fail_with(self, text: str, **options: Any) -> Any:
        request = {"response_status": {"code": 9, "message": text}}
        return self.failure(Code.FAILED_PRECONDITION, lambda: self.stub("UnaryCall")(request, **options))

    def test_a_long_text_is_cut_and_the_true_code_arrives(self) -> None:
        for text in "x" * 20_000, "100% \u263a\n" * 4000:
            details = self.fail_with(text).details()
            self.assertTrue(len(details) > 1000 and text.startswith(details), details)

    def test_details_are_a_google_rpc_status(self) -> None:
        trailers = dict(self.fail_with("why", metadata=[("with-detail", "yes")]).trailing_metadata())
        detail = any_pb2.Any()
        detail.Pack(message("grpc.testing.EchoStatus")(code=9, message="why"))
        # Fields 1 to 3: the code, the text and the details.
        expected = b"\x08\x09\x12\x03why\x1a" + bytes([detail.ByteSize()]) + detail.SerializeToString()
        self.assertEqual(trailers["grpc-status-details-bin"], expected)


class Draining(Connected):
    def test_calls_that_are_on_their_way_or_still_uploading_all_finish(self) -> None:
        self.stub("EmptyCall")({})
        uploads = [self.stub("UnaryCall").future(payload(1 << 20)) for _ in range(64)]
        self.stub("EmptyCall")({})  # It was started after them, so each has its stream by now.
        self.server.process.terminate()
        self.assertEqual([upload.code() for upload in uploads], [Code.OK] * 64)
        self.assertEqual(self.server.process.wait(), 0)


class StandardServices(Connected):
    def test_health_knows_the_server_and_each_of_its_services(self) -> None:
        check = self.stub("grpc.health.v1.Health/Check")
        self.assertEqual([check({"service": name}).status for name in ("", "grpc.testing.TestService")], [1, 1])
        self.failure(Code.NOT_FOUND, lambda: check({"service": "no.Such"}))

    def test_watchers_hear_of_a_drain_and_no_open_tool_holds_it_up(self) -> None:
        known, unknown = (self.stub("grpc.health.v1.Health/Watch")({"service": name}) for name in ("", "no.Such"))
        requests, reflection = self.open("grpc.reflection.v1.ServerReflection/ServerReflectionInfo")
        requests.put({"list_services": ""})
        next(reflection)
        self.assertEqual((next(known).status, next(unknown).status), (1, 3))
        self.server.process.terminate()
        self.assertEqual(next(known).status, 2)
        for call in known, unknown, reflection:
            self.failure(Code.UNAVAILABLE, lambda: next(call))
        self.assertEqual(self.server.process.wait(), 0)

    def test_reflection_gives_all_that_a_tool_needs_and_no_more(self) -> None:
        for version in "v1", "v1alpha":
            requests, call = self.open(f"grpc.reflection.{version}.ServerReflection/ServerReflectionInfo")

            def ask(**fields: Any) -> Any:
                requests.put(fields)
                return next(call)

            names = [service.name for service in ask(list_services="").list_services_response.service]
            self.assertEqual(names, ["grpc.health.v1.Health", "grpc.reflection.v1.ServerReflection",
                                     "grpc.reflection.v1alpha.ServerReflection", "grpc.testing.TestService"])
            for name in names:
                pool = descriptor_pool.DescriptorPool()
                for file in reversed(ask(file_containing_symbol=name).file_descriptor_response.file_descriptor_proto):
                    pool.Add(descriptor_pb2.FileDescriptorProto.FromString(file))
                self.assertTrue(pool.FindServiceByName(name).methods)
            for found in (ask(file_by_filename="grpc/testing/empty.proto"),
                          ask(file_containing_symbol="grpc.testing.Empty")):
                self.assertEqual(len(found.file_descriptor_response.file_descriptor_proto), 1)
            numbers = ask(all_extension_numbers_of_type="grpc.testing.Empty").all_extension_numbers_response
            self.assertEqual((numbers.base_type_name, numbers.extension_number), ("grpc.testing.Empty", []))
            for missing in (ask(file_containing_symbol="roost.v1.Monitor"), ask(file_by_filename="no.proto"),
                            ask(file_containing_extension={"containing_type": "grpc.testing.Empty"})):
                self.assertEqual(missing.error_response.error_code, 5)


if __name__ == "__main__":
    unittest.main()
