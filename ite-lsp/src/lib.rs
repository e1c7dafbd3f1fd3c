//! The language server. It answers from the compiler's own results, and never calls a tool.
//!
//! This crate is a part of the `ite` command, and its API may change with any release.

mod complete;
mod describe;
mod positions;
mod workspace;

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;

use ite_core::Source;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value as Json, json};

use workspace::Workspace;

/// How often the files on disk are looked at while the editor is silent.
const POLL: Duration = Duration::from_millis(300);

/// Serves on standard input and output, until the editor says to end.
pub fn serve() -> Result<(), Box<dyn Error>> {
    let (connection, threads) = Connection::stdio();
    connection.initialize(json!({
        "textDocumentSync": { "openClose": true, "change": 1, "save": true },
        "completionProvider": { "triggerCharacters": [".", "(", "\"", ":"] },
        "hoverProvider": true,
        "definitionProvider": true,
        "documentFormattingProvider": true,
    }))?;
    let (mut workspace, mut stale, mut marked) = (Workspace::default(), false, BTreeSet::new());
    loop {
        match connection.receiver.recv_timeout(POLL) {
            Ok(Message::Request(request)) if connection.handle_shutdown(&request)? => break,
            Ok(Message::Request(request)) => {
                connection.sender.send(respond(&mut workspace, request).into())?
            }
            Ok(Message::Notification(notification)) if notification.method == "exit" => break,
            Ok(Message::Notification(notification)) => {
                stale |= take_in(&mut workspace, &notification).is_some()
            }
            Ok(Message::Response(_)) => {}
            Err(error) if error.is_timeout() => stale |= workspace.has_changed_on_disk(),
            Err(_) => break,
        }
        // Only the last of several quick edits is worth checking.
        if stale && connection.receiver.is_empty() {
            let mut all: BTreeMap<String, Vec<Json>> =
                std::mem::take(&mut marked).into_iter().map(|uri| (uri, Vec::new())).collect();
            all.extend(workspace.diagnostics());
            for (uri, diagnostics) in all {
                marked.extend((!diagnostics.is_empty()).then(|| uri.clone()));
                let parameters = json!({ "uri": uri, "diagnostics": diagnostics });
                connection.sender.send(
                    Notification::new("textDocument/publishDiagnostics".to_owned(), parameters)
                        .into(),
                )?;
            }
            stale = false;
        }
    }
    drop(connection);
    Ok(threads.join()?)
}

fn document(parameters: &Json) -> Option<(&str, PathBuf)> {
    let uri = parameters["textDocument"]["uri"].as_str()?;
    Some((uri, positions::path_of(uri)?))
}

/// Gives something if the diagnostics may have changed.
fn take_in(
    workspace: &mut Workspace,
    Notification { method, params }: &Notification,
) -> Option<()> {
    let (uri, path) =
        document(params).filter(|(_, path)| ite_codegen::files::has_extension(path, "ite"))?;
    let text = match method.as_str() {
        "textDocument/didOpen" => &params["textDocument"]["text"],
        "textDocument/didChange" => &params["contentChanges"].as_array()?.last()?["text"],
        "textDocument/didClose" => return workspace.open.remove(&path).map(drop),
        _ => return Some(()),
    };
    workspace.open.insert(path, (uri.to_owned(), text.as_str()?.to_owned()));
    Some(())
}

fn respond(workspace: &mut Workspace, Request { id, method, params }: Request) -> Response {
    let open =
        document(&params).and_then(|(_, path)| Some((workspace.open.get(&path)?.1.clone(), path)));
    let at = |text: &str| positions::offset(text, &params["position"]);
    let result = match method.as_str() {
        "textDocument/completion" => open.and_then(|(text, path)| complete::at(workspace, &path, &text, at(&text)?)),
        "textDocument/hover" => open.and_then(|(text, path)| describe::at(workspace, &path, &text, at(&text)?)).map(|found| json!({ "contents": { "kind": "plaintext", "value": found.text } })),
        "textDocument/definition" => open.and_then(|(text, path)| describe::at(workspace, &path, &text, at(&text)?)?.location),
        "textDocument/formatting" => open.and_then(|(text, _)| {
            let formatted = ite_lang::format(&Source::new("", text.as_str())).ok()?;
            let whole = json!({ "start": { "line": 0, "character": 0 }, "end": positions::position(&text, text.len()) });
            Some(if formatted == text { json!([]) } else { json!([{ "range": whole, "newText": formatted }]) })
        }),
        _ => return Response::new_err(id, ErrorCode::MethodNotFound as i32, format!("there is no method {method}")),
    };
    Response::new_ok(id, result)
}
