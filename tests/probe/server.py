"""The probe tool, on grpcio. Usage: server.py ADDRESS"""

import json
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from google.protobuf import empty_pb2, message_factory, text_format, wrappers_pb2

probe: Any = grpc.protos("probe.proto")
legacy: Any = grpc.protos("legacy.proto")

Context = grpc.ServicerContext
STATUS = {code.value[0]: code for code in grpc.StatusCode}
progress: Counter[str] = Counter()


def perform(action: Any, context: Context) -> Any:
    time.sleep(action.after.ToNanoseconds() / 1e9)
    if action.die:
        os._exit(7)
    if action.die_later:
        threading.Timer(0.05, os._exit, [7]).start()
    if action.code:
        context.abort(STATUS[action.code], action.message)
    return b"\x0a\xff" if action.garbage else probe.Count(n=action.n)


def advance(script: Any, context: Context) -> Any:
    progress[script.key] += 1
    return perform(script.actions[min(progress[script.key], len(script.actions)) - 1], context)


def header(name: Any, context: Context) -> Any:
    value = dict(context.invocation_metadata()).get(name.text, "")
    return probe.Values(data=value) if isinstance(value, bytes) else probe.Values(text=value)


def login(credentials: Any, context: Context) -> Any:
    if credentials.user == "nobody":
        quoted = [credentials.password, json.dumps(credentials.password), credentials.pin]
        context.abort(grpc.StatusCode.UNAUTHENTICATED, "wrong: {} {} {}".format(*quoted))
    return probe.Text(text=f"welcome, holder of {credentials.password}")


def perform_all(actions: Iterator[Any], context: Context) -> Iterator[Any]:
    return (perform(action, context) for action in actions)


def parse(request: Any, _: Context) -> Any:
    return text_format.Parse(request.text, probe.Values())


def echo(request: Any, _: Context) -> Any:
    return request


METHODS: dict[str, Callable[[Any, Context], Any]] = {
    "Note": lambda *_: empty_pb2.Empty(),
    "Echo": echo,
    "Show": lambda values, _: probe.Text(
        text=text_format.MessageToString(values, as_one_line=True)
    ),
    "Parse": parse,
    "GetValues": lambda request, context: parse(probe.Text(text=request.source), context),
    "Configure": echo,
    "Login": login,
    "Is": echo,
    "GetWord": lambda request, _: wrappers_pb2.StringValue(value=request.text),
    "Do": perform,
    "Hurry": perform,
    "Progress": advance,
    "Header": header,
    "Play": lambda script, context: perform_all(script.actions, context),
    "Sum": lambda actions, context: probe.Count(n=sum(c.n for c in perform_all(actions, context))),
    "Chat": perform_all,
    "Store": echo,
}


def serialize(reply: Any) -> Any:
    return reply if isinstance(reply, bytes) else reply.SerializeToString()


def handler(method: Any) -> Any:
    sorts: dict[tuple[bool, bool], Any] = {
        (False, False): grpc.unary_unary_rpc_method_handler,
        (False, True): grpc.unary_stream_rpc_method_handler,
        (True, False): grpc.stream_unary_rpc_method_handler,
        (True, True): grpc.stream_stream_rpc_method_handler,
    }
    request = message_factory.GetMessageClass(method.input_type)
    make = sorts[method.client_streaming, method.server_streaming]
    return make(METHODS[method.name], request.FromString, serialize)


def main() -> None:
    server = grpc.server(ThreadPoolExecutor(16), options=[("grpc.max_receive_message_length", -1)])
    for module in (probe, legacy):
        for service in module.DESCRIPTOR.services_by_name.values():
            handlers = {method.name: handler(method) for method in service.methods}
            server.add_generic_rpc_handlers(
                [grpc.method_handlers_generic_handler(service.full_name, handlers)]
            )
    server.add_insecure_port(sys.argv[1])
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    main()
