"""gRPC's own schemas as Python classes, made when a test starts."""

import os
import subprocess
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory  # type: ignore[import]

FILES = ["testing/test", "health/v1/health", "reflection/v1/reflection", "reflection/v1alpha/reflection"]
POOL = descriptor_pool.DescriptorPool()
FACTORY = message_factory.MessageFactory(POOL)


def load() -> None:
    command = ["protoc", "-I", os.environ["GRPC_PROTO_DIR"], "--include_imports", "--descriptor_set_out=/dev/stdout"]
    described = subprocess.run(command + [f"grpc/{name}.proto" for name in FILES], stdout=subprocess.PIPE, check=True)
    for file in descriptor_pb2.FileDescriptorSet.FromString(described.stdout).file:
        POOL.Add(file)


class Method:
    """What gRPC's generated code would know of "<service>/<method>"."""

    def __init__(self, path: str) -> None:
        service, name = path.split("/")
        described = descriptor_pb2.ServiceDescriptorProto()
        POOL.FindServiceByName(service).CopyToProto(described)
        method = next(each for each in described.method if each.name == name)
        self.request: Any = message(method.input_type.removeprefix("."))
        self.response: Any = message(method.output_type.removeprefix("."))
        self.shape = "_".join("stream" if streams else "unary"
                              for streams in (method.client_streaming, method.server_streaming))


def message(name: str) -> Any:
    return FACTORY.GetPrototype(POOL.FindMessageTypeByName(name))


load()
