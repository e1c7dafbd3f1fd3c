//! One test at a time holds a tool's address, across all processes of a machine.

use std::collections::BTreeSet;
use std::fs::{File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

/// Waiting is mentioned after this long.
const NOTICE_AFTER: Duration = Duration::from_secs(5);

/// How an identity starts that only the workers of this process take turns on.
pub const WITHIN_RUN: &str = "the registered tool ";
static HELD_WITHIN_RUN: std::sync::Mutex<BTreeSet<String>> = std::sync::Mutex::new(BTreeSet::new());

pub struct AddressLock {
    identity: String,
    file: Option<File>,
    held: bool,
}

impl AddressLock {
    pub fn new(identity: String) -> AddressLock {
        AddressLock { identity, file: None, held: false }
    }

    /// The file is in `/tmp` whatever `TMPDIR` says, and open to all, so that every run finds the same one.
    fn open(&self) -> io::Result<File> {
        let folder = Some(std::path::PathBuf::from("/tmp"))
            .filter(|folder| folder.is_dir())
            .unwrap_or_else(std::env::temp_dir);
        let path = folder.join(format!(
            "ite-{:016x}.lock",
            xxhash_rust::xxh3::xxh3_64(self.identity.as_bytes())
        ));
        match File::create_new(&path) {
            Ok(file) => file.set_permissions(Permissions::from_mode(0o644)).map(|()| file),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => File::open(&path),
            Err(error) => Err(error),
        }
    }

    pub async fn acquire(&mut self, notice: &mut impl FnMut(String)) -> Result<(), String> {
        let identity = self.identity.clone();
        if identity.starts_with(WITHIN_RUN) {
            while !self.held && !crate::lock(&HELD_WITHIN_RUN).insert(identity.clone()) {
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
            self.held = true;
            return Ok(());
        }
        let failed = |error| {
            format!("cannot lock {identity} in /tmp: {}", ite_core::diagnostic::cause(&error))
        };
        if self.file.is_none() {
            self.file = Some(self.open().map_err(failed)?);
        }
        let (start, mut noticed) = (Instant::now(), false);
        while let Some(file) = self.file.as_ref().filter(|_| !self.held) {
            match file.try_lock() {
                Ok(()) => self.held = true,
                Err(TryLockError::Error(error)) => return Err(failed(error)),
                Err(TryLockError::WouldBlock) => {
                    tokio::time::sleep((start.elapsed() / 20).min(Duration::from_millis(20))).await
                }
            }
            if start.elapsed() > NOTICE_AFTER && !std::mem::replace(&mut noticed, true) {
                notice(format!("waiting for {identity}, which another run is using"));
            }
        }
        Ok(())
    }

    pub fn release(&mut self) {
        if self.held && self.file.is_none() {
            crate::lock(&HELD_WITHIN_RUN).remove(&self.identity);
        }
        if std::mem::take(&mut self.held)
            && self.file.as_ref().is_some_and(|file| file.unlock().is_err())
        {
            // Closing the file gives up the lock too.
            self.file = None;
        }
    }
}
