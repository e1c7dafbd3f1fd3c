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

/// The path behind a name that a message shows.
pub fn behind(shown: &str) -> PathBuf {
    absolute(shown.as_ref()).map_or_else(|_| shown.into(), |path| path.components().collect())
}

/// "cannot read x.proto: …"
pub fn io_error(action: &str, path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!(
        "cannot {action} {}: {}",
        display(path),
        ite_core::diagnostic::cause(error)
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

/// The file at a path that is relative to the folder of `beside`.
pub fn read_beside(beside: &Source, path: &str) -> Result<Source, Diagnostic> {
    read_source(&Path::new(&beside.path).with_file_name(path))
}

/// A new text for the file that `source` was decoded from, in the encoding of its `bytes`.
pub fn encode_like(bytes: &[u8], source: &Source, text: &str) -> Result<Vec<u8>, Diagnostic> {
    let wide = |order: fn(u16) -> [u8; 2]| {
        [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(order).collect()
    };
    Ok(match bytes {
        _ if source.lossy => {
            let at = source.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            return Err(source
                .error(at..at + 3, "this is not UTF-8, and would be lost")
                .note("save the file as UTF-8"));
        }
        [0xff, 0xfe, ..] => wide(u16::to_le_bytes),
        [0xfe, 0xff, ..] => wide(u16::to_be_bytes),
        [0xef, 0xbb, 0xbf, ..] => format!("\u{feff}{text}").into_bytes(),
        _ => text.as_bytes().to_vec(),
    })
}

/// Replaces a file in one step, so that it is whole whenever the program is killed.
/// A link stays one, and the file keeps its permissions.
pub fn write(path: &Path, content: &[u8]) -> Result<(), Diagnostic> {
    write_with(path, &|out| out.write_all(content))
}

/// Like [`write()`], with the content that `fill` writes.
pub fn write_with(
    path: &Path,
    fill: &dyn Fn(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Diagnostic> {
    let buffered = |file: &fs::File| {
        let mut out = io::BufWriter::with_capacity(1 << 16, file);
        fill(&mut out).and_then(|()| out.flush())
    };
    let real = if path.is_symlink() { path.canonicalize().ok() } else { None };
    let real = real.as_deref().unwrap_or(path);
    let folder =
        real.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let attempt = || {
        // A device or a pipe, such as /dev/stdout, cannot be replaced.
        let old = fs::metadata(path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return buffered(&fs::File::create(path)?);
        }
        fs::create_dir_all(folder)?;
        let file = tempfile::Builder::new()
            .prefix(TEMPORARY)
            .make_in(folder, |path| fs::File::create_new(path))?;
        buffered(file.as_file())?;
        old.map(|old| file.as_file().set_permissions(old.permissions())).transpose()?;
        file.persist(real).map(drop).map_err(|failed| failed.error)
    };
    attempt().map_err(|error| io_error("write", path, &error))
}

/// How the name of a file starts while it is being written.
pub const TEMPORARY: &str = ".ite-tmp-";

/// Leaves a file alone if it has the content already, so that nothing is rebuilt.
pub fn write_if_changed(path: &Path, content: &[u8]) -> Result<(), Diagnostic> {
    if fs::read(path).is_ok_and(|old| old == content) { Ok(()) } else { write(path, content) }
}

/// The real path of something that may not exist yet.
pub fn absolute(path: &Path) -> Result<PathBuf, Diagnostic> {
    let attempt = || {
        let path = std::path::absolute(path)?;
        let existing = path.ancestors().find(|folder| folder.exists()).unwrap_or(&path);
        Ok(existing.canonicalize()?.join(path.strip_prefix(existing).unwrap_or(Path::new(""))))
    };
    attempt().map_err(|error| io_error("open", path, &error))
}

/// The way from `folder` to `path`.
pub fn relative(path: &Path, folder: &Path) -> Result<PathBuf, Diagnostic> {
    let (path, folder) = (absolute(path)?, absolute(folder)?);
    let shared = path.iter().zip(&folder).take_while(|(a, b)| a == b).count();
    Ok(folder.iter().skip(shared).map(|_| "..".as_ref()).chain(path.iter().skip(shared)).collect())
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}
