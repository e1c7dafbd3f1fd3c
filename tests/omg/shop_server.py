"""The shop's till, from nothing but the generated .proto files. Usage: shop_server.py ADDRESS"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import descriptor_pool, message_factory

sys.path.insert(0, "")
for path in Path().glob("*.proto"):
    grpc.protos(path.name)
TILL = descriptor_pool.Default().FindServiceByName("Shop.Till")
state = {"name": ""}


def answer(name: str, request: Any, reply: Any, context: grpc.ServicerContext) -> Any:
    match name:
        case "set_name":
            state["name"] = request.value
            return reply()
        case "get_name":
            return reply(value=state["name"])
        case "get_open":
            return reply(value=True)
        case "price":
            price = request.value * (100 - request.percent) // 100
            return reply(result=price, note=request.note + "!", reduced=request.percent > 0)
        case "total":
            return reply(value=request.amount)
        case "ring":
            return reply()
        case "scan" if request.value.name == "late":
            context.abort(grpc.StatusCode.UNKNOWN, "Closed: until tomorrow")
    is_boxed = "result" in reply.DESCRIPTOR.fields_by_name
    return reply(result=request.value) if is_boxed else request.value


def handler(method: Any) -> Any:
    request, reply = map(message_factory.GetMessageClass, (method.input_type, method.output_type))
    return grpc.unary_unary_rpc_method_handler(
        lambda value, context: answer(method.name, value, reply, context),
        request.FromString,
        lambda value: value.SerializeToString(),
    )


server = grpc.server(ThreadPoolExecutor(2))
handlers = {method.name: handler(method) for method in TILL.methods}
server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(TILL.full_name, handlers)])
server.add_insecure_port(sys.argv[1])
server.start()
server.wait_for_termination()
