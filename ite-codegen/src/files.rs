//! Reading and writing users' files.

use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use ite_core::source::MAX_SOURCE_SIZE;
use ite_core::{Diagnostic, Source};

/// A path as messages show it: relative to the current folder, where it lies below that.
pub fn display(path: &Path) -> String {
    let below = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
    let parts = below.unwrap_or(path).components().filter(|part| *part != Component::CurDir);
    let shown = parts.collect::<PathBuf>().display().to_string();
    if shown.is_empty() { ".".to_owned() } else { shown }
}

/// "cannot read x.proto: …"
pub fn io_error(action: &str, path: &Path, error: &io::Error) -> Diagnostic {
    let cause = error.to_string();
    Diagnostic::error(format!(
        "cannot {action} {}: {}",
        display(path),
        cause.split(" (os error").next().unwrap_or(&cause)
    ))
}

pub fn read(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    let bytes = fs::metadata(path).and_then(|metadata| match metadata.len() {
        _ if metadata.is_dir() => Err(io::Error::other("it is a folder")),
        size if size > MAX_SOURCE_SIZE => {
            Err(io::Error::other(format!("it is larger than {} MiB", MAX_SOURCE_SIZE >> 20)))
        }
        _ => fs::read(path),
    });
    bytes.map_err(|error| io_error("read", path, &error))
}

pub fn read_source(path: &Path) -> Result<Source, Diagnostic> {
    Ok(Source::decode(display(path), &read(path)?))
}

/// Replaces a file in one step, so that it is whole whenever the program is killed.
pub fn write(path: &Path, content: &[u8]) -> Result<(), Diagnostic> {
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let attempt = || {
        // A device or a pipe, such as /dev/stdout, cannot be replaced.
        if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
            return fs::write(path, content);
        }
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new()
            .prefix(TEMPORARY)
            .make_in(folder, |path| fs::File::create_new(path))?;
        file.write_all(content)?;
        file.persist(path).map(drop).map_err(|failed| failed.error)
    };
    attempt().map_err(|error| io_error("write", path, &error))
}

/// How the name of a file starts while it is being written.
pub const TEMPORARY: &str = ".ite-tmp-";

/// Leaves a file alone if it has the content already, so that nothing is rebuilt.
pub fn write_if_changed(path: &Path, content: &[u8]) -> Result<(), Diagnostic> {
    if fs::read(path).is_ok_and(|old| old == content) { Ok(()) } else { write(path, content) }
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}
