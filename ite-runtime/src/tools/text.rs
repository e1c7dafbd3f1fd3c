//! The variables and placeholders in a setting.

use ite_core::Diagnostic;
use ite_core::config::Setting;

/// What a setting's text is filled from, beside the environment.
pub trait Filling {
    /// Nothing for braces that are no placeholder, such as those of JSON.
    fn placeholder(&mut self, name: &str, setting: &Setting) -> Result<Option<String>, Diagnostic>;
    /// Is told each value that comes from the environment.
    fn took(&mut self, value: &str);
}

impl Filling for () {
    fn placeholder(&mut self, _: &str, _: &Setting) -> Result<Option<String>, Diagnostic> {
        Ok(None)
    }

    fn took(&mut self, _: &str) {}
}

/// Fills in variables alone.
pub fn plain(setting: &Setting) -> Result<String, Diagnostic> {
    fill(&setting.text, setting, &mut (), 0)
}

/// The text up to the `}` that closes a `{` before it, and the text after that.
fn split_at_close(text: &str) -> Option<(&str, &str)> {
    let mut open = 1;
    let end = text.find(|c| {
        open += i32::from(c == '{') - i32::from(c == '}');
        open == 0
    })?;
    Some((&text[..end], &text[end + 1..]))
}

pub fn fill(
    mut text: &str,
    setting: &Setting,
    filling: &mut dyn Filling,
    depth: u32,
) -> Result<String, Diagnostic> {
    let mut filled = String::new();
    while let Some(at) = text.find(['$', '{']) {
        filled.push_str(&text[..at]);
        text = &text[at..];
        let (value, rest) = if let Some(rest) = text.strip_prefix("$${") {
            ("${".to_owned(), rest)
        } else if let Some(inner) = text.strip_prefix("${").filter(|_| depth < 16) {
            let (inner, rest) =
                split_at_close(inner).ok_or_else(|| setting.error("a `${` is never closed"))?;
            (variable(inner, setting, filling, depth)?, rest)
        } else if let Some((name, rest)) =
            text.strip_prefix('{').and_then(|inner| inner.split_once('}'))
            && let Some(value) = filling.placeholder(name, setting)?
        {
            (value, rest)
        } else {
            (text[..1].to_owned(), &text[1..])
        };
        filled.push_str(&value);
        text = rest;
    }
    Ok(filled + text)
}

/// `NAME` or `NAME:-default`
fn variable(
    text: &str,
    setting: &Setting,
    filling: &mut dyn Filling,
    depth: u32,
) -> Result<String, Diagnostic> {
    let (name, default) =
        text.split_once(":-").map_or((text, None), |(name, default)| (name, Some(default)));
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-') {
        return Err(setting
            .error("a variable is written `${NAME}` or `${NAME:-default}`")
            .label("write `$${` for a plain `${`"));
    }
    match (crate::engine::environment(name), default) {
        (Ok(value), _) if !value.is_empty() || default.is_none() => {
            filling.took(&value);
            Ok(value)
        }
        (_, Some(default)) => fill(default, setting, filling, depth + 1),
        (unset, None) => unset.map_err(|cause| {
            setting.error(cause).label(format!("set it, or write `${{{name}:-default}}`"))
        }),
    }
}
