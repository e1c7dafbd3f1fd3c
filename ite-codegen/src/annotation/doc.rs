//! The text inside comments.

/// The lines of a comment without its markers, each with its offset in the comment.
pub fn lines(comment: &str) -> impl Iterator<Item = (usize, &str)> {
    let block = comment.starts_with("/*");
    let inner = match block {
        true => comment[2..comment.len() - 2].trim_matches('*'),
        false => comment.trim_start_matches('/'),
    };
    inner.lines().enumerate().map(move |(index, line)| {
        let margin = line.trim_start().strip_prefix('*').filter(|_| block && index > 0);
        let line = margin.unwrap_or(line).trim_end();
        (line.as_ptr().addr() - comment.as_ptr().addr(), line)
    })
}

/// The offsets in a line at which `@ite` stands as a word of its own, outside quotes.
pub fn markers(line: &str) -> Vec<usize> {
    let mut found: Vec<usize> = Vec::new();
    let (mut quoted, mut seen) = (false, 0);
    for at in memchr::memchr_iter(b'@', line.as_bytes()) {
        let Some(after) = line[at..].strip_prefix("@ite") else { continue };
        if !found.is_empty() {
            quoted ^= line[seen..at].matches('"').count() % 2 == 1;
        }
        seen = at;
        let starts = at == 0 || line[..at].ends_with(char::is_whitespace);
        if starts && !quoted && after.chars().next().is_none_or(|c| c.is_whitespace() || c == ':') {
            found.push(at);
        }
    }
    found
}

/// The prose of some comments: without annotations, common indentation and blank ends.
pub fn prose<'a>(comments: impl Iterator<Item = &'a str>) -> String {
    let all = comments.flat_map(lines).filter_map(|(_, line)| match markers(line).first() {
        Some(&at) => Some(line[..at].trim_end()).filter(|rest| !rest.is_empty()),
        None => Some(line),
    });
    let all: Vec<&str> = all.collect();
    let indents = all
        .iter()
        .filter(|line| !line.is_empty())
        .map(|line| line.len() - line.trim_ascii_start().len());
    let indent = indents.min().unwrap_or(0);
    let mut text = String::with_capacity(all.iter().map(|line| line.len() + 1).sum());
    for line in all.iter().skip_while(|line| line.is_empty()) {
        text.push_str(line.get(indent..).unwrap_or(""));
        text.push('\n');
    }
    text.truncate(text.trim_end().len());
    text
}
