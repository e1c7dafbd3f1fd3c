"""Calls the lamp at a port through the modules that protoc made of its .proto file."""

import importlib
import sys

import grpc
from google.protobuf.empty_pb2 import Empty

messages = importlib.import_module("home_pb2")
stubs = importlib.import_module("home_pb2_grpc")

lamp = stubs.LampStub(grpc.insecure_channel(f"127.0.0.1:{sys.argv[1]}"))
lamp.dim(messages.Lamp_dim_Request(percent=40, colour="Cold"), wait_for_ready=True, timeout=120)
light = lamp.get_light(Empty())
print(light.percent, light.colour)
try:
    lamp.dim(messages.Lamp_dim_Request(percent=13))
except grpc.RpcError as error:
    print(error.code().name, error.details())
