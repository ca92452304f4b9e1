"""grpc.testing.TestService on Python's gRPC: python_server.py [CERTIFICATE KEY]"""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc  # type: ignore[import]
from schemas import Method

SERVICE = "grpc.testing.TestService"


def echo_metadata(context: Any) -> None:
    received = context.invocation_metadata()
    context.send_initial_metadata([entry for entry in received if entry[0] == "x-grpc-test-echo-initial"])
    context.set_trailing_metadata([entry for entry in received if entry[0] == "x-grpc-test-echo-trailing-bin"])


def echo_status(request: Any, context: Any) -> None:
    if status := request.response_status.code:
        code = next(code for code in grpc.StatusCode if code.value[0] == status)
        context.abort(code, request.response_status.message)


def unary(request: Any, context: Any) -> dict[str, Any]:
    if request.response_compressed.value:
        context.set_compression(grpc.Compression.Gzip)
    echo_metadata(context)
    echo_status(request, context)
    return {"payload": {"body": bytes(request.response_size)}}


def respond(request: Any, context: Any) -> Iterator[dict[str, Any]]:
    for parameters in request.response_parameters:
        if not parameters.compressed.value:
            context.disable_next_message_compression()
        yield {"payload": {"body": bytes(parameters.size)}}


def streaming_output(request: Any, context: Any) -> Iterator[dict[str, Any]]:
    context.set_compression(grpc.Compression.Gzip)
    return respond(request, context)


def streaming_input(requests: Iterator[Any], _context: Any) -> dict[str, Any]:
    return {"aggregated_payload_size": sum(len(request.payload.body) for request in requests)}


def full_duplex(requests: Iterator[Any], context: Any) -> Iterator[dict[str, Any]]:
    echo_metadata(context)
    for request in requests:
        echo_status(request, context)
        yield from respond(request, context)


def handler(name: str, function: Any) -> Any:
    method = Method(f"{SERVICE}/{name}")
    return getattr(grpc, f"{method.shape}_rpc_method_handler")(
        function, method.request.FromString, lambda fields: method.response(**fields).SerializeToString())


def main() -> None:
    functions = {"EmptyCall": lambda _request, _context: {}, "UnaryCall": unary, "FullDuplexCall": full_duplex,
                 "StreamingOutputCall": streaming_output, "StreamingInputCall": streaming_input}
    by_name = {name: handler(name, function) for name, function in functions.items()}
    handlers = grpc.method_handlers_generic_handler(SERVICE, by_name)
    server = grpc.server(ThreadPoolExecutor(8), [handlers], options=[("grpc.so_reuseport", 0)])
    if pems := [Path(path).read_bytes() for path in sys.argv[1:]]:
        port = server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([(pems[1], pems[0])]))
    else:
        port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(f"listening on 127.0.0.1:{port} ", flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    main()
