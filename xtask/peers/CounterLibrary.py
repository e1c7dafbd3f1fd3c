"""Robot Framework's keywords for the counter."""

import grpc
from counter_pb2 import Count, Nothing
from counter_pb2_grpc import CounterStub


class CounterLibrary:
    ROBOT_LIBRARY_SCOPE = "GLOBAL"

    def __init__(self, address: str) -> None:
        self.counter = CounterStub(grpc.insecure_channel(address))

    def set_count(self, value: int) -> None:
        self.counter.Set(Count(value=value))

    def add_count(self, value: int) -> None:
        self.counter.Add(Count(value=value))

    def count_should_be(self, value: int) -> None:
        if self.counter.Get(Nothing()).value != value:
            raise AssertionError("the count is wrong")
