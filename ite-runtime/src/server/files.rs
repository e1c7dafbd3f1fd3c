//! File transfer, which stays inside one folder.

use std::fs;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use super::Status;

/// The real place of `path` in `folder`. Neither `..` nor a link leads out.
fn inside(folder: &Path, path: &str) -> Result<PathBuf, Status> {
    let outside = || Status::permission_denied(format!("{path:?} is not inside the tool's folder"));
    if !Path::new(path)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    {
        return Err(outside());
    }
    let folder = fs::create_dir_all(folder)
        .and_then(|()| folder.canonicalize())
        .map_err(|error| failed(".", &error))?;
    let whole = folder.join(path);
    let existing =
        whole.ancestors().find(|part| part.symlink_metadata().is_ok()).unwrap_or(&folder);
    let real = existing
        .canonicalize()
        .ok()
        .filter(|real| real.starts_with(&folder))
        .ok_or_else(outside)?;
    Ok(real.iter().chain(whole.iter().skip(existing.iter().count())).collect())
}

fn failed(path: &str, error: &io::Error) -> Status {
    let code = if error.kind() == io::ErrorKind::NotFound {
        super::Code::NotFound
    } else {
        super::Code::FailedPrecondition
    };
    Status::new(code, format!("{path:?}: {}", ite_core::diagnostic::cause(error)))
}

pub fn put(folder: &Path, path: &str, content: &[u8]) -> Result<(), Status> {
    let real = inside(folder, path)?;
    let write = || {
        let parent = real
            .parent()
            .filter(|_| !real.is_dir())
            .ok_or_else(|| io::Error::other("it is a folder"))?;
        fs::create_dir_all(parent)?;
        let mut file =
            tempfile::Builder::new().make_in(parent, |path| fs::File::create_new(path))?;
        file.write_all(content)?;
        file.persist(&real).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|error| failed(path, &error))
}

pub fn get(folder: &Path, path: &str, most: usize) -> Result<Vec<u8>, Status> {
    let real = inside(folder, path)?;
    let read = fs::metadata(&real).and_then(|metadata| match metadata.len() {
        _ if !metadata.is_file() => Err(io::Error::other("it is no plain file")),
        size if size > most as u64 => Err(io::Error::other("it is larger than a message may be")),
        _ => fs::read(&real),
    });
    read.map_err(|error| failed(path, &error))
}
