"""An editing session with `ite lsp`."""

import asyncio
import os
from collections.abc import AsyncIterator
from pathlib import Path

import pytest
import pytest_lsp
from lsprotocol import types
from pytest_lsp import ClientServerConfig, LanguageClient

IDL = """syntax = "proto3";
service Kettle {
  // Makes the water hot.
  rpc Heat(Request) returns (State);
  rpc Cool(State) returns (State);
}
message Request {
  string mode = 1; /** case: boil simmer */
  int32 degrees = 2;
}
message State { bool hot = 1; }
"""


@pytest_lsp.fixture(config=ClientServerConfig(server_command=[os.environ["ITE"], "lsp"]))  # type: ignore[untyped-decorator]
async def client(lsp_client: LanguageClient) -> AsyncIterator[None]:
    capabilities = pytest_lsp.client_capabilities("neovim")
    await lsp_client.initialize_session(types.InitializeParams(capabilities=capabilities))
    yield
    await lsp_client.shutdown_session()


@pytest.mark.asyncio
async def test_an_editing_session(client: LanguageClient, tmp_path: Path) -> None:
    root = tmp_path / "a b"
    root.mkdir()
    (root / "k.proto").write_text(IDL)
    (root / "ite.toml").write_text("idl = ['k.proto']\n[tools.kettle]\nprotocols = ['Kettle']")
    (root / "rules.ite").write_text('rule "cooled" { response(Heat(degrees: 99), Cool) }')
    uri = (root / "a.ite").as_uri()
    document = types.TextDocumentIdentifier(uri)

    async def published() -> list[types.Diagnostic]:
        notification = client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        await asyncio.wait_for(notification, 20)
        return list(client.diagnostics[uri])

    async def type_line(line: str) -> tuple[types.Position, list[types.Diagnostic]]:
        """The cursor is where the line has a `|`."""
        text = f'test "t" {{\n{line.replace("|", "")}\n}}\n'
        change = types.TextDocumentContentChangeWholeDocument(text)
        version = types.VersionedTextDocumentIdentifier(2, uri)
        client.text_document_did_change(types.DidChangeTextDocumentParams(version, [change]))
        return types.Position(1, max(line.find("|"), 0)), await published()

    item = types.TextDocumentItem(uri, "ite", 1, 'test "😀" { kettle.Haet() }')
    client.text_document_did_open(types.DidOpenTextDocumentParams(item))
    [error] = await published()
    assert "did you mean `Heat`" in error.message
    assert (error.range.start.character, error.range.end.character) == (19, 23)

    for line, expected in [
        ("ket|", ["kettle"]),
        ("kettle.|", ["Cool", "Heat"]),
        ("kettle.Heat(|", ["degrees", "mode"]),
        ('kettle.Heat(mode: "boil", de|)', ["degrees", "mode"]),
        ('kettle.Heat(mode: "|")', ['"boil"', '"simmer"']),
        ("kettle.Heat() => { |", ["hot"]),
        ("let r = kettle.Heat(); assert r.|", ["hot"]),
    ]:
        at, _ = await type_line(line)
        items = await client.text_document_completion_async(types.CompletionParams(document, at))
        assert isinstance(items, list | tuple)
        assert [item.label for item in items] == expected, line

    _, [breach] = await type_line("kettle.Heat(degrees: 99) => _")
    assert 'breaks the rule "cooled"' in breach.message

    at, errors = await type_line("kettle.He|at(degrees:1)=>{hot:true}")
    assert errors == []
    hover = await client.text_document_hover_async(types.HoverParams(document, at))
    assert "Makes the water hot." in str(hover)
    place = await client.text_document_definition_async(types.DefinitionParams(document, at))
    assert isinstance(place, types.Location)
    assert (place.uri, place.range.start.line) == ((root / "k.proto").as_uri(), 3)
    request = types.DocumentFormattingParams(document, types.FormattingOptions(4, True))
    [edit] = await client.text_document_formatting_async(request) or []
    assert "\n    kettle.Heat(degrees: 1) => { hot: true }\n" in edit.new_text

    (root / "k.proto").write_text(IDL.replace("bool hot", "bool warm"))
    [error] = await published()
    assert "no field `hot`" in error.message
