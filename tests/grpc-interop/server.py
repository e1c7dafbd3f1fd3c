"""grpc.testing.TestService on grpcio, under mutual TLS. Usage: server.py ADDRESS"""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import any_pb2

# The generated modules belong to the package `grpc`, which is taken.
grpc.__path__.append("generated/grpc")
import_module("google").__path__.append("generated/google")
empty: Any = import_module("grpc.testing.empty_pb2")
messages: Any = import_module("grpc.testing.messages_pb2")
services: Any = import_module("grpc.testing.test_pb2_grpc")
rpc_status: Any = import_module("google.rpc.status_pb2")
error_details: Any = import_module("google.rpc.error_details_pb2")

Context = grpc.ServicerContext
STATUS = {code.value[0]: code for code in grpc.StatusCode}


def echo_metadata(context: Context, *more: tuple[str, bytes]) -> None:
    given = context.invocation_metadata()
    initial = tuple((key, value) for key, value in given if key == "x-grpc-test-echo-initial")
    trailing = tuple((key, value) for key, value in given if key.endswith("echo-trailing-bin"))
    if initial and not more:
        context.send_initial_metadata(initial)
    context.set_trailing_metadata(trailing + more)


def echo_status(request: Any, context: Context) -> None:
    wanted = request.response_status
    if wanted.code:
        detail = any_pb2.Any()
        detail.Pack(error_details.ErrorInfo(reason=wanted.message))
        status = rpc_status.Status(code=wanted.code, message=wanted.message, details=[detail])
        echo_metadata(context, ("grpc-status-details-bin", status.SerializeToString()))
        context.abort(STATUS[wanted.code], wanted.message)


def payload(size: int) -> Any:
    return messages.Payload(body=bytes(size))


def responses(request: Any, context: Context) -> Iterator[Any]:
    echo_status(request, context)
    for wanted in request.response_parameters:
        if wanted.compressed.value:
            context.set_compression(grpc.Compression.Gzip)
        yield messages.StreamingOutputCallResponse(payload=payload(wanted.size))


class TestService(services.TestServiceServicer):  # type: ignore[misc]
    def EmptyCall(self, request: Any, context: Context) -> Any:
        return empty.Empty()

    def UnaryCall(self, request: Any, context: Context) -> Any:
        echo_metadata(context)
        echo_status(request, context)
        if request.response_compressed.value:
            context.set_compression(grpc.Compression.Gzip)
        return messages.SimpleResponse(payload=payload(request.response_size))

    def StreamingInputCall(self, requests: Iterator[Any], context: Context) -> Any:
        size = sum(len(request.payload.body) for request in requests)
        return messages.StreamingInputCallResponse(aggregated_payload_size=size)

    def StreamingOutputCall(self, request: Any, context: Context) -> Iterator[Any]:
        return responses(request, context)

    def FullDuplexCall(self, requests: Iterator[Any], context: Context) -> Iterator[Any]:
        echo_metadata(context)
        for request in requests:
            yield from responses(request, context)


def main() -> None:
    server = grpc.server(ThreadPoolExecutor(8))
    services.add_TestServiceServicer_to_server(TestService(), server)
    key, certificate, authority = (
        Path(name).read_bytes() for name in ("tool.key", "tool.pem", "ca.pem")
    )
    credentials = grpc.ssl_server_credentials([(key, certificate)], authority, True)
    server.add_secure_port(sys.argv[1], credentials)
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    main()
