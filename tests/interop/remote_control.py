"""The coffee example's remote control, in Python. Usage: remote_control.py LISTEN SERVER

It runs in the folder of the generated coffee.proto, and also offers server reflection.
"""

import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from google.protobuf import empty_pb2, wrappers_pb2
from grpc_reflection.v1alpha import reflection

sys.path.insert(0, "")
services: Any = grpc.protos_and_services("coffee.proto")[1]
BUTTONS = {"Switch on": "on", "Standby": "standby", "Brew": "brew"}


class RemoteControl:
    def __init__(self, server: str) -> None:
        host, port = server.rsplit(":", 1)
        self.server = socket.create_connection((host, int(port))).makefile("rw")
        self.selected = 0

    def ask(self, command: str) -> str:
        print(self.selected, command, file=self.server, flush=True)
        return self.server.readline().strip()

    def select(self, request: Any, _: grpc.ServicerContext) -> Any:
        self.selected = request.number
        return empty_pb2.Empty()

    def press(self, request: Any, context: grpc.ServicerContext) -> Any:
        word, _, reason = self.ask(BUTTONS[request.label]).partition(" ")
        if word == "refused":
            context.abort(grpc.StatusCode.FAILED_PRECONDITION, f"Refused: {reason}")
        return empty_pb2.Empty()

    def get_display(self, *_: Any) -> Any:
        on, cups = self.ask("look").split()[1:3]
        text = {"0": "ready", "4": "coffee is ready"}.get(cups, "brewing")
        return wrappers_pb2.StringValue(value=text if on == "true" else "standby")


server = grpc.server(ThreadPoolExecutor(2))
services.add_RemoteControlServicer_to_server(RemoteControl(sys.argv[2]), server)
reflection.enable_server_reflection(["coffee.RemoteControl", reflection.SERVICE_NAME], server)
server.add_insecure_port(sys.argv[1])
server.start()
server.wait_for_termination()
