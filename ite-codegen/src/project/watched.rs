//! A project that stays open while its files change, for editors.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ite_core::{Diagnostics, Interface};
use ite_lang::Verified;

use super::{MANIFEST, Project, SNAPSHOT};
use crate::files;

/// When some files were last changed, and their sizes.
#[derive(Default, Hash)]
pub struct Stamps(Vec<(PathBuf, Option<(SystemTime, u64)>)>);

fn stamp(path: &Path) -> Option<(SystemTime, u64)> {
    path.metadata().and_then(|metadata| Ok((metadata.modified()?, metadata.len()))).ok()
}

impl Stamps {
    pub fn of(paths: impl IntoIterator<Item = PathBuf>) -> Stamps {
        Stamps(paths.into_iter().map(|path| (path.clone(), stamp(&path))).collect())
    }

    pub fn is_stale(&self) -> bool {
        self.0.iter().any(|(path, then)| stamp(path) != *then)
    }
}

pub struct Watched {
    root: PathBuf,
    pub project: Result<(Project, Interface), Diagnostics>,
    /// Of what the interface comes from.
    pub inputs: Stamps,
    pub verified: Verified,
}

impl Watched {
    pub fn open(root: &Path) -> Watched {
        Watched::load(root, Stamps::default())
    }

    /// Reads the project file and the IDL again, if they have changed.
    pub fn refresh(&mut self) {
        if self.inputs.is_stale() {
            *self = Watched::load(&self.root, std::mem::take(&mut self.inputs));
        }
    }

    /// What was read before stays watched, because a load that fails does not tell all its files.
    fn load(root: &Path, earlier: Stamps) -> Watched {
        let mut inputs: BTreeSet<PathBuf> = earlier.0.into_iter().map(|(path, _)| path).collect();
        inputs.extend([root.join(MANIFEST), root.join(SNAPSHOT)]);
        let project = Project::open(root, None).and_then(|mut project| {
            inputs.extend(project.idl.files.clone());
            project.use_stored_snapshot()?;
            let loaded = project.idl.load()?;
            inputs.extend(loaded.paths.into_iter().flatten());
            project.tools(&loaded.interface).map(|_| (project, loaded.interface))
        });
        if let Err(errors) = &project {
            let named =
                errors.iter().filter_map(|error| Some(files::behind(&error.place.as_ref()?.file)));
            inputs.extend(named.chain([root.to_owned()]));
        }
        Watched {
            root: root.to_owned(),
            project,
            inputs: Stamps::of(inputs),
            verified: Verified::default(),
        }
    }
}
