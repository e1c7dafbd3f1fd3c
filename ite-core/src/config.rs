//! The parts of `ite.toml` that a run needs, as they were written.
//!
//! Variables and placeholders are still in them, because those are read at run time.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Suite;
use crate::diagnostic::{Diagnostic, Place};

/// All that a run takes: the tests, and where their tools are.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    pub suite: Suite,
    pub settings: Settings,
}

/// Goes before an encoded [`Job`], so that programs of different releases do not misread each other.
pub const JOB_FORMAT: &str = concat!("ite job ", env!("CARGO_PKG_VERSION"), "\n");

impl Job {
    pub fn encode(&self) -> Vec<u8> {
        // Encoding to memory has no way to fail, and an empty result would be refused anyway.
        postcard::to_extend(self, JOB_FORMAT.as_bytes().to_vec()).unwrap_or_default()
    }

    pub fn decode(bytes: &[u8]) -> Result<Job, Diagnostic> {
        let job = bytes
            .strip_prefix(JOB_FORMAT.as_bytes())
            .and_then(|rest| postcard::from_bytes(rest).ok());
        job.ok_or_else(|| {
            Diagnostic::error("the tests were compiled by another version of ite").note(format!(
                "this crate's `ite-runtime` is {}: use the same version throughout",
                env!("CARGO_PKG_VERSION")
            ))
        })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    /// The project's folder, as an absolute path.
    pub root: PathBuf,
    /// In the order of the suite's tools.
    pub tools: Vec<ToolSettings>,
    pub limits: RunLimits,
    /// What the program `ite` in a command stands for, if it is not to be looked up.
    pub ite: Option<PathBuf>,
    pub registry: Option<RegistrySettings>,
    pub options: RunOptions,
    /// The crate that a linked suite was built in. The project moves with it.
    pub crate_folder: Option<PathBuf>,
}

/// What the command line says of a run.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RunOptions {
    /// How many tests may run at once. 0 is as good as 1.
    pub jobs: usize,
    pub fail_fast: bool,
    /// Pause before each step.
    pub step: bool,
    /// Run a test each time that it is chosen, until none is.
    pub on_demand: bool,
    /// Record the values of request metadata, and not just its keys.
    pub record_metadata: bool,
    /// `file(…)` may only read what lies in the project and is not hidden.
    pub confined: bool,
}

/// The etcd that tools register at.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RegistrySettings {
    pub address: Setting,
    pub tls: Option<TlsSettings>,
    /// How long a lock outlives a run that was killed.
    pub lease: Duration,
}

/// Paths of PEM files, and the name to expect in the tool's certificate.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TlsSettings {
    pub ca: Option<Setting>,
    /// Our certificate and its key.
    pub identity: Option<[Setting; 2]>,
    pub server_name: Option<Setting>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolSettings {
    /// The tool's name.
    pub name: Setting,
    pub address: Option<Setting>,
    /// A program and its arguments, or nothing.
    pub command: Vec<Setting>,
    pub env: Vec<(String, Setting)>,
    pub cwd: Option<Setting>,
    pub metadata: Vec<(String, Setting)>,
    pub start_timeout: Duration,
    /// It speaks no protocol, and is there for the other tools.
    pub background: bool,
    pub tls: Option<TlsSettings>,
    /// Several tests may use it at once.
    pub shared: bool,
    /// Its name in the registry.
    pub registered: Option<Setting>,
    pub token: Option<Setting>,
    pub gzip: bool,
    pub long_double: Option<LongDouble>,
}

/// How a CORBA server lays out a `long double`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LongDouble {
    /// The standard's binary128.
    Ieee,
    /// The processor's 80 bits, which omniORB on x86 sends as they are.
    X87,
}

/// A string, and where it was written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setting {
    pub text: String,
    pub place: Place,
}

impl Setting {
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.place.clone())
    }
}

/// What stops a test that would not end.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RunLimits {
    /// The most nodes that a test's body, and again its cleanup, may pass through.
    pub steps: u64,
    pub test_time: Duration,
    pub cleanup_time: Duration,
    /// The most bytes in a message, in either direction.
    pub message_size: usize,
}

pub const DEFAULT_MESSAGE_SIZE: usize = 64 << 20;

/// `64 MiB`, or a number of bytes.
pub fn format_size(bytes: usize) -> String {
    let unit =
        [(20, "MiB"), (10, "KiB")].into_iter().find(|(shift, _)| bytes.is_multiple_of(1 << shift));
    unit.map_or(format!("{bytes} bytes"), |(shift, name)| format!("{} {name}", bytes >> shift))
}

/// The request metadata that holds a step's `as`, and its `via`.
pub const COMMAND_KEY: &str = "ite-command";
pub const SYSTEM_INTERFACE_KEY: &str = "ite-system-interface";
/// The request metadata that holds the object reference that a step goes to.
pub const REFERENCE_KEY: &str = "ite-reference";
/// With the value `gzip`, this request metadata has the request compressed.
pub const ENCODING_KEY: &str = "grpc-encoding";

impl Default for RunLimits {
    fn default() -> Self {
        RunLimits {
            steps: 100_000_000,
            test_time: Duration::from_secs(15 * 60),
            cleanup_time: Duration::from_secs(2 * 60),
            message_size: DEFAULT_MESSAGE_SIZE,
        }
    }
}

/// Says why request metadata cannot have this key.
pub fn check_metadata_key(key: &str) -> Result<(), String> {
    const RESERVED: [&str; 9] = [
        "connection",
        "content-length",
        "content-type",
        "host",
        "keep-alive",
        "proxy-connection",
        "te",
        "transfer-encoding",
        "upgrade",
    ];
    let lower = key.to_ascii_lowercase();
    if key.is_empty() || !key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        Err(format!("the metadata key {key:?} may hold only letters, digits, `-`, `_` and `.`"))
    } else if lower.starts_with("grpc-") && lower != "grpc-trace-bin" && lower != ENCODING_KEY
        || RESERVED.contains(&lower.as_str())
    {
        Err(format!("the metadata key {key:?} belongs to the transport"))
    } else {
        Ok(())
    }
}

/// Says why request metadata cannot have this value. The value itself may be a secret.
pub fn check_metadata_value(key: &str, value: &[u8]) -> Result<(), String> {
    if key.eq_ignore_ascii_case(ENCODING_KEY) && !matches!(value, b"gzip" | b"identity" | b"") {
        Err(format!("the metadata {key:?} takes \"gzip\" or \"identity\""))
    } else if key.to_ascii_lowercase().ends_with("-bin")
        || value.iter().all(|b| (b' '..=b'~').contains(b))
    {
        Ok(())
    } else {
        Err(format!(
            "the metadata {key:?} may hold only printable ASCII, unless its key ends in `-bin`"
        ))
    }
}
