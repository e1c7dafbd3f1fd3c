//! What the tools of a project without IDL last said of themselves.

use std::collections::BTreeMap;
use std::path::Path;

use ite_core::Diagnostic;
use prost::Message;
use prost::bytes::Bytes;

use crate::files;

/// The file in the project's folder.
pub const SNAPSHOT: &str = "ite.reflected.binpb";

const VERSION: u32 = 1;

/// A `FileDescriptorSet` with two more fields.
#[derive(Clone, Message)]
pub struct Snapshot {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    pub files: Vec<Bytes>,
    #[prost(uint32, tag = "1000")]
    version: u32,
    /// By the tools' names.
    #[prost(btree_map = "string, message", tag = "1001")]
    pub tools: BTreeMap<String, Services>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Services {
    #[prost(string, repeated, tag = "1")]
    pub names: Vec<String>,
}

impl Snapshot {
    pub fn read(root: &Path) -> Result<Option<Snapshot>, Diagnostic> {
        let path = root.join(SNAPSHOT);
        let Some(bytes) = path.exists().then(|| files::read(&path)).transpose()? else {
            return Ok(None);
        };
        let snapshot = Snapshot::decode(Bytes::from(bytes))
            .ok()
            .filter(|snapshot| snapshot.version == VERSION);
        let error = || {
            Diagnostic::error(format!(
                "{} is damaged, or from a later version of ite",
                files::display(&path)
            ))
            .note("remove it")
        };
        snapshot.map(Some).ok_or_else(error)
    }

    pub fn write(&self, root: &Path) -> Result<(), Diagnostic> {
        files::write_if_changed(
            &root.join(SNAPSHOT),
            &Snapshot { version: VERSION, ..self.clone() }.encode_to_vec(),
        )
    }
}
