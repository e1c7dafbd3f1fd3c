//! What expressions read of the world outside.

use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use bytes::Bytes;
use ite_core::eval::{Evaluated, Host, MAX_LENGTH};

use crate::block::Converters;

pub struct System {
    root: PathBuf,
    start: Instant,
    pub(crate) converters: Converters,
    pub(crate) is_confined: bool,
}

impl System {
    pub fn new(root: PathBuf) -> System {
        System { root, start: Instant::now(), converters: Converters::new(), is_confined: false }
    }
}

/// Refuses a path that leads out of the project in `root`, or to something hidden in it.
pub fn confine(root: &Path, path: &Path) -> std::io::Result<()> {
    // Whether something outside exists is not told either.
    let real = path.ancestors().find_map(|part| part.canonicalize().ok()).unwrap_or_default();
    let is_plain = |rest: &Path| rest.iter().all(|part| !part.as_encoded_bytes().starts_with(b"."));
    match real.strip_prefix(root).is_ok_and(is_plain) {
        true => Ok(()),
        false => Err(std::io::Error::other("it is hidden, or outside the project")),
    }
}

pub fn environment(name: &str) -> Result<String, String> {
    std::env::var(name).map_err(|error| match error {
        std::env::VarError::NotPresent => format!("the environment variable `{name}` is not set"),
        std::env::VarError::NotUnicode(_) => {
            format!("the environment variable `{name}` is not UTF-8")
        }
    })
}

impl Host for System {
    fn env(&self, name: &str) -> Evaluated {
        Ok(environment(name)?.into())
    }

    fn file(&self, folder: &str, path: &str) -> Evaluated<Bytes> {
        let path = self.root.join(folder).join(path);
        let allowed = if self.is_confined { confine(&self.root, &path) } else { Ok(()) };
        let content = allowed.and_then(|()| std::fs::metadata(&path)).and_then(|metadata| {
            match metadata.len() {
                _ if !metadata.is_file() => Err(std::io::Error::other("it is no plain file")),
                size if size > MAX_LENGTH as u64 => Err(std::io::Error::other(format!(
                    "it is larger than {} MiB",
                    MAX_LENGTH >> 20
                ))),
                _ => std::fs::read(&path),
            }
        });
        Ok(content
            .map_err(|error| {
                format!("cannot read {}: {}", path.display(), ite_core::diagnostic::cause(&error))
            })?
            .into())
    }

    fn convert(&self, message: &str, name: &str, text: &str) -> Evaluated<Bytes> {
        let converter = self.converters.get(&(message.to_owned(), name.to_owned())).ok_or_else(|| {
            format!("the converter `{name}` has to come from an adapter: implement the `Converters` beside `{message}`, and hand it to `convert_with`")
        })?;
        let converted = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| converter(text)));
        let converted = converted.unwrap_or_else(|_| Err("it panicked".to_owned()));
        Ok(converted.map_err(|cause| format!("the converter `{name}` refuses this: {cause}"))?)
    }

    fn uuid(&self) -> String {
        uuid::Uuid::new_v4().to_string()
    }

    fn now(&self) -> i128 {
        SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_nanos() as i128)
    }

    fn clock(&self) -> i128 {
        self.start.elapsed().as_nanos() as i128
    }
}
