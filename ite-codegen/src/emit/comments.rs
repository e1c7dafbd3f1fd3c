//! IDL comments as Rust documentation.

use ite_core::diagnostic::printable;

/// `///` lines, each indented by `levels` and ended. Text that rustdoc would take for code or for
/// HTML goes into a text block.
pub fn doc(text: &str, levels: usize) -> String {
    if text.is_empty() {
        return String::new();
    }
    let cleaned;
    let mut text = text;
    if !text.bytes().all(|byte| (b' '..=b'~').contains(&byte) || byte == b'\n') {
        cleaned = printable(&text.replace('\t', "    "));
        text = &cleaned;
    }
    let verbatim =
        text.contains('<') || ["    ", "```", "~~~"].iter().any(|mark| text.contains(mark));
    let fence = verbatim
        .then(|| "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1));
    let opening = fence.as_ref().map(|fence| format!("{fence}text"));
    let mut out = String::with_capacity(text.len() + 64);
    for line in opening.as_deref().into_iter().chain(text.lines()).chain(fence.as_deref()) {
        out.extend(std::iter::repeat_n("    ", levels));
        out.extend([if line.is_empty() { "///" } else { "/// " }, line, "\n"]);
    }
    out
}

/// The IDL's comment, or else a line that says what the item is.
pub fn doc_or(text: &str, levels: usize, otherwise: impl FnOnce() -> String) -> String {
    if text.is_empty() { doc(&otherwise(), levels) } else { doc(text, levels) }
}
