//! The mouse and the keyboard, as WebDriver's sources of actions.

use ite_runtime::server::Status;
use serde_json::{Value as Json, json};

/// The names of keys, with their code points in WebDriver. The modifiers come first.
const KEYS: [(&str, char); 18] = [
    ("Shift", '\u{e008}'),
    ("Control", '\u{e009}'),
    ("Alt", '\u{e00a}'),
    ("Meta", '\u{e03d}'),
    ("Backspace", '\u{e003}'),
    ("Tab", '\u{e004}'),
    ("Enter", '\u{e006}'),
    ("Escape", '\u{e00c}'),
    ("Space", '\u{e00d}'),
    ("PageUp", '\u{e00e}'),
    ("PageDown", '\u{e00f}'),
    ("End", '\u{e010}'),
    ("Home", '\u{e011}'),
    ("ArrowLeft", '\u{e012}'),
    ("ArrowUp", '\u{e013}'),
    ("ArrowRight", '\u{e014}'),
    ("ArrowDown", '\u{e015}'),
    ("Delete", '\u{e017}'),
];
const MODIFIERS: usize = 4;

/// Takes hold of an element, and moves it far enough for the page to see a drag.
pub fn grab(element: &Json) -> Json {
    mouse(json!([
        { "type": "pointerMove", "origin": element, "x": 0, "y": 0 },
        { "type": "pointerDown", "button": 0 },
        { "type": "pointerMove", "origin": "pointer", "x": 8, "y": 8 },
    ]))
}

pub fn release_on(element: &Json) -> Json {
    mouse(json!([
        { "type": "pointerMove", "origin": element, "x": 0, "y": 0 },
        { "type": "pointerUp", "button": 0 },
    ]))
}

fn mouse(actions: Json) -> Json {
    json!({ "actions": [{ "type": "pointer", "id": "mouse", "actions": actions }] })
}

/// Presses and releases a combination such as `Control+z`.
pub fn keystroke(combination: &str) -> Result<Json, Status> {
    let (mut keys, mut rest) = (Vec::new(), combination);
    while let Some((code, after)) = KEYS[..MODIFIERS]
        .iter()
        .find_map(|(name, code)| Some((*code, rest.strip_prefix(name)?.strip_prefix('+')?)))
    {
        keys.push(code);
        rest = after;
    }
    let named = KEYS.iter().find(|(name, _)| *name == rest).map(|(_, code)| *code);
    keys.push(named.or_else(|| rest.parse().ok()).ok_or_else(|| {
        let names = KEYS.map(|(name, _)| name).join(", ");
        Status::invalid_argument(format!("{rest:?} is no key: give a character, or one of {names}"))
    })?);
    let down = keys.iter().map(|key| json!({ "type": "keyDown", "value": key }));
    let up = keys.iter().rev().map(|key| json!({ "type": "keyUp", "value": key }));
    let actions: Vec<Json> = down.chain(up).collect();
    Ok(json!({ "actions": [{ "type": "key", "id": "keyboard", "actions": actions }] }))
}
