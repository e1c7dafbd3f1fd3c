//! The keys of `ite.toml`, as they are written. `ite schema` describes the same ones.

use std::collections::BTreeMap;
use std::path::Path;

use ite_core::config::LongDouble;
use serde::Deserialize;
use toml::Spanned;

pub type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a project")]
pub struct Manifest {
    #[serde(default)]
    pub idl: Vec<Text>,
    #[serde(default)]
    pub include: Vec<Text>,
    #[serde(default)]
    pub define: Vec<String>,
    pub adapter: Option<Text>,
    pub adapter_profile: Option<String>,
    #[serde(default)]
    pub tools: BTreeMap<Text, Tool>,
    #[serde(default)]
    pub profiles: BTreeMap<String, Profile>,
    #[serde(default)]
    pub annotations: BTreeMap<Text, Vec<Text>>,
    #[serde(default)]
    pub limits: Limits,
    pub registry: Option<Registry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with the registry's `address`")]
pub struct Registry {
    pub address: Text,
    pub tls: Option<Spanned<Tls>>,
    pub lease: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of `ca`, `cert`, `key` and `server_name`")]
pub struct Tls {
    pub ca: Option<Text>,
    pub cert: Option<Text>,
    pub key: Option<Text>,
    pub server_name: Option<Text>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Compression {
    None,
    Gzip,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with the tool's settings")]
pub struct Tool {
    pub protocols: Option<Vec<Text>>,
    pub address: Option<Text>,
    pub command: Option<Spanned<Vec<Text>>>,
    pub env: Option<BTreeMap<Text, Text>>,
    pub cwd: Option<Text>,
    pub metadata: Option<BTreeMap<Text, Text>>,
    pub start_timeout: Option<Text>,
    pub tls: Option<Spanned<Tls>>,
    pub shared: Option<bool>,
    pub registered: Option<Text>,
    pub token: Option<Text>,
    pub compression: Option<Compression>,
    pub long_double: Option<LongDouble>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with the profile's tools")]
pub struct Profile {
    #[serde(default)]
    pub tools: BTreeMap<Text, Tool>,
    pub registry: Option<Registry>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of limits")]
pub struct Limits {
    pub steps: Option<u64>,
    pub test_time: Option<Text>,
    pub cleanup_time: Option<Text>,
    pub message_size: Option<Spanned<toml::Value>>,
}

/// Stands for all protocols that scripts make.
pub const ALL_SCRIPTS: &str = "*scripts";

impl Tool {
    /// The third word of the command `ite tool …`.
    pub fn ready(&self) -> Option<&Text> {
        match &self.command.as_ref()?.get_ref()[..] {
            [program, task, sort, ..]
                if Path::new(program.get_ref()).ends_with("ite") && task.get_ref() == "tool" =>
            {
                Some(sort)
            }
            _ => None,
        }
    }

    /// A ready tool needs only its command.
    pub fn complete(&mut self) {
        if let Some(sort) = self.ready().cloned() {
            let protocol = if sort.get_ref() == "browser" {
                ite_core::interface::BROWSER
            } else {
                ALL_SCRIPTS
            };
            self.protocols.get_or_insert_with(|| vec![Text::new(sort.span(), protocol.to_owned())]);
        }
        self.add_listening();
    }

    pub fn add_listening(&mut self) {
        if let (Some(span), Some(command)) = (self.ready().map(Text::span), &mut self.command)
            && !command.get_ref().iter().any(|word| word.get_ref().starts_with("--listen"))
        {
            command.get_mut().extend(
                ["--listen", "{port}"].map(|word| Text::new(span.clone(), word.to_owned())),
            );
        }
    }
}
