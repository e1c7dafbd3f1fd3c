//! The studio: a web server to design, verify, trace and review tests with.
//!
//! Every page is rendered here, by a plain function in the table of [`routes`]. `web` checks who
//! may call it. The `.ite` files are the only store of tests; runs and accounts are in SQLite.
//!
//! This crate is a part of the `ite` command, and its API may change with any release.

mod access;
mod diagram;
mod editor;
mod models;
mod reports;
mod routes;
mod rules;
mod store;
mod tracer;
mod web;
mod workspace;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ite_core::Diagnostic;

pub use access::Role;
pub use routes::routes;
pub use web::Address;

use access::Gate;
use store::Store;
use tracer::Tracer;
use workspace::Workspace;

/// The folder in a project that holds the database and the logs, unless another is named.
pub const DATA_FOLDER: &str = ".ite-studio";

/// What [`serve`] takes.
pub struct Options {
    /// The project's folder, as a real path.
    pub root: PathBuf,
    /// The profile in `ite.toml` that tests run with.
    pub profile: Option<String>,
    /// The folder of the database and the logs.
    pub data: PathBuf,
    /// Where it listens.
    pub address: Address,
}

struct Studio {
    workspace: Workspace,
    store: Store,
    tracer: Tracer,
    gate: Gate,
}

/// Serves until the process is signalled. `ready` gets the link to open.
pub fn serve(options: Options, ready: impl FnOnce(&str)) -> Result<(), Diagnostic> {
    options.address.check()?;
    let store = Store::open(&options.data)?;
    if !options.address.is_private() && store.users()?.is_empty() {
        return Err(Diagnostic::error("a studio that others can reach needs accounts")
            .note("make one with `ite studio --add-user NAME --role administrator`"));
    }
    let listener = web::Listener::bind(options.address)?;
    let studio = Arc::new(Studio {
        workspace: Workspace::open(options.root),
        store,
        tracer: Tracer::new(options.profile),
        gate: Gate::new(listener.site()),
    });

    let importer = studio.clone();
    std::thread::spawn(move || {
        loop {
            importer.store.import(&importer.workspace.root);
            std::thread::sleep(Duration::from_secs(2));
        }
    });
    let signalled = studio.clone();
    ite_runtime::on_signals(move || {
        let studio = signalled.clone();
        std::thread::spawn(move || {
            studio.tracer.shut_down();
            std::process::exit(0)
        });
    })?;
    let link = studio.gate.link();
    listener.serve(studio, || ready(&link))
}

/// Makes an account, or gives one that exists this role and this password.
pub fn add_user(data: &Path, name: &str, role: Role, password: &str) -> Result<(), Diagnostic> {
    let (name, hash) = (access::valid_name(name)?, access::hash_password(password)?);
    Ok(Store::open(data)?.put_user(name, role, &hash)?)
}

/// A handler that panicked leaves nothing half-done behind these locks.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
