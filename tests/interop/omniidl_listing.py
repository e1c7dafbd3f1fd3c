"""A back end for omniidl: one line for each interface, in the form that a test expects."""

from collections.abc import Iterator
from typing import Any


def interfaces(declarations: list[Any]) -> Iterator[Any]:
    for declaration in declarations:
        if type(declaration).__name__ == "Module":
            yield from interfaces(declaration.definitions())
        elif type(declaration).__name__ == "Interface" and declaration.mainFile():
            yield declaration


def methods(interface: Any) -> Iterator[str]:
    for base in interface.inherits():
        yield from methods(base.fullDecl())
    for call in interface.callables():
        if type(call).__name__ == "Operation":
            yield call.identifier()
            continue
        for name in call.identifiers():
            yield from [f"get_{name}"] + ([] if call.readonly() else [f"set_{name}"])


def run(tree: Any, _: list[str]) -> None:
    for interface in interfaces(tree.declarations()):
        print(
            "::".join(interface.scopedName()), interface.repoId(), *sorted(set(methods(interface)))
        )
