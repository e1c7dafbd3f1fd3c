//! Reads `ite.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ite_core::config::{
    RegistrySettings, RunLimits, Setting, Settings, TlsSettings, ToolSettings, check_metadata_key,
};
use ite_core::{Diagnostic, Diagnostics, Source};
use toml::Spanned;

use super::keys::{Compression, Manifest, Text, Tls, Tool};
use super::{MANIFEST, Project};
use crate::annotation::{self, Annotation};
use crate::link::Extra;
use crate::proto::builtin;
use crate::{Idl, files};

/// The crate that `adapter` names.
pub struct AdapterCrate {
    pub folder: PathBuf,
    /// The Cargo profile to build it with.
    pub profile: String,
    pub setting: Setting,
}

const START_TIMEOUT: Duration = Duration::from_secs(30);
const LEASE: Duration = Duration::from_secs(10);

/// A file or a folder that `root` lacks is looked for from `beside`.
pub fn read(
    root: PathBuf,
    beside: Option<&Path>,
    profile: Option<&str>,
) -> Result<Project, Diagnostics> {
    let source = files::read_source(&root.join(MANIFEST))?;
    let mut manifest: Manifest = toml::from_str(&source.text).map_err(|error| {
        let message = error.message().trim_end().replace("unknown field", "unknown key");
        source.error(error.span().unwrap_or(0..0), message)
    })?;
    let mut reader =
        Reader { source: &source, root: &root, beside, diagnostics: Diagnostics::default() };
    manifest.tools.values_mut().for_each(Tool::complete);
    manifest
        .profiles
        .values_mut()
        .flat_map(|profile| profile.tools.values_mut())
        .for_each(Tool::add_listening);
    reader.apply_profile(&mut manifest, profile);
    let files = manifest.idl.iter().flat_map(|pattern| reader.expand(pattern)).collect();
    let includes = manifest.include.iter().map(|folder| reader.folder(folder)).collect();
    let (extras, defines) = (reader.extras(&manifest.annotations), manifest.define.clone());
    let is_spoken = |name: &str| {
        manifest
            .tools
            .values()
            .flat_map(|tool| tool.protocols.iter().flatten())
            .any(|own| own.get_ref() == name)
    };
    let builtin = builtin::PROTOCOLS
        .into_iter()
        .filter(|(protocol, _)| is_spoken(protocol))
        .map(|(_, file)| file)
        .collect();
    let idl = Idl { base: root.clone(), extras, defines, builtin, ..Idl::new(files, includes) };
    let adapter = manifest.adapter.as_ref().map(|folder| AdapterCrate {
        folder: root.join(folder.get_ref()),
        profile: manifest.adapter_profile.clone().unwrap_or_else(|| "release".to_owned()),
        setting: reader.setting(folder),
    });
    let usual = RunLimits::default();
    let limits = RunLimits {
        steps: manifest.limits.steps.unwrap_or(usual.steps),
        test_time: reader.duration(&manifest.limits.test_time, usual.test_time),
        cleanup_time: reader.duration(&manifest.limits.cleanup_time, usual.cleanup_time),
        message_size: manifest
            .limits
            .message_size
            .as_ref()
            .map_or(usual.message_size, |size| reader.size(size)),
    };
    let registry = manifest.registry.as_ref().map(|own| RegistrySettings {
        address: reader.setting(&own.address),
        tls: own.tls.as_ref().map(|tls| reader.tls(tls)),
        lease: reader.duration(&own.lease, LEASE),
    });
    for name in manifest
        .tools
        .values()
        .filter_map(|tool| tool.registered.as_ref())
        .filter(|_| registry.is_none())
    {
        reader.error(name, "a registered tool needs a `[registry]` with its `address`");
    }
    let (tools, protocols) = manifest
        .tools
        .iter()
        .map(|(name, tool)| reader.tool(name, tool, manifest.idl.is_empty()))
        .unzip();
    let diagnostics = reader.diagnostics;
    diagnostics.or(Project {
        settings: Settings { root, tools, limits, registry, ..Settings::default() },
        idl,
        adapter,
        protocols,
    })
}

struct Reader<'a> {
    source: &'a Source,
    root: &'a Path,
    beside: Option<&'a Path>,
    diagnostics: Diagnostics,
}

impl Reader<'_> {
    fn error<T>(&mut self, at: &Spanned<T>, message: impl Into<String>) {
        self.diagnostics.push(self.source.error(at.span(), message));
    }

    fn setting(&mut self, text: &Text) -> Setting {
        if self.source.is_damaged(text.get_ref()) {
            self.error(text, "this is not UTF-8: save the file as UTF-8");
        }
        Setting { text: text.get_ref().clone(), place: self.source.place(text.span()) }
    }

    fn apply_profile(&mut self, manifest: &mut Manifest, chosen: Option<&str>) {
        for (name, tool) in manifest.profiles.values().flat_map(|profile| &profile.tools) {
            if !manifest.tools.contains_key(name) {
                self.error(name, format!("there is no tool `{name}` for the profile to change"));
            } else if tool.protocols.is_some() {
                self.error(name, "a profile cannot change a tool's protocols");
            }
        }
        let Some(chosen) = chosen else { return };
        let Some(profile) = manifest.profiles.remove(chosen) else {
            let error =
                Diagnostic::error(format!("{} has no profile `{chosen}`", self.source.path));
            return self.diagnostics.push(error.suggest(chosen, manifest.profiles.keys()));
        };
        manifest.registry = profile.registry.or(manifest.registry.take());
        for (name, new) in profile.tools {
            let Some(tool) = manifest.tools.get_mut(&name) else { continue };
            // An address alone means a tool that runs already, and a command alone one to start.
            if new.address.is_some() || new.command.is_some() {
                tool.registered = None;
            } else if new.registered.is_some() {
                tool.address = None;
            }
            if (new.address.is_some() || new.registered.is_some()) && new.command.is_none() {
                (tool.command, tool.env, tool.cwd, tool.start_timeout) = (None, None, None, None);
            } else if new.command.is_some() && tool.command.is_none() {
                tool.address = None;
            }
            tool.address = new.address.or(tool.address.take());
            tool.command = new.command.or(tool.command.take());
            tool.cwd = new.cwd.or(tool.cwd.take());
            tool.tls = new.tls.or(tool.tls.take());
            tool.registered = new.registered.or(tool.registered.take());
            tool.token = new.token.or(tool.token.take());
            tool.long_double = new.long_double.or(tool.long_double);
            (tool.shared, tool.compression) =
                (new.shared.or(tool.shared), new.compression.or(tool.compression));
            tool.start_timeout = new.start_timeout.or(tool.start_timeout.take());
            for (old, new) in [(&mut tool.env, new.env), (&mut tool.metadata, new.metadata)] {
                new.into_iter().for_each(|new| old.get_or_insert_default().extend(new));
            }
        }
    }

    /// The files that a path or a pattern names.
    fn expand(&mut self, pattern: &Text) -> Vec<PathBuf> {
        let plain = self.root.join(pattern.get_ref());
        if plain.is_file() {
            return vec![plain];
        }
        let full =
            Path::new(&glob::Pattern::escape(&self.root.to_string_lossy())).join(pattern.get_ref());
        let found = glob::glob(&full.to_string_lossy())
            .map(|paths| paths.flatten().filter(|path| path.is_file()).collect::<Vec<_>>());
        match &found {
            Ok(paths)
                if paths.is_empty()
                    && let Some(root) = self.beside =>
            {
                // What matches nothing there either is no longer part of the project.
                return Reader { root, beside: None, diagnostics: Diagnostics::default(), ..*self }
                    .expand(pattern);
            }
            Ok(paths) if paths.is_empty() => {
                self.error(pattern, format!("no file matches {:?}", pattern.get_ref()))
            }
            Ok(_) => {}
            Err(error) => self.error(pattern, format!("this is no file pattern: {}", error.msg)),
        }
        found.unwrap_or_default()
    }

    fn folder(&mut self, name: &Text) -> PathBuf {
        let folder = self.root.join(name.get_ref());
        if let Some(root) = self.beside.filter(|_| !folder.is_dir()) {
            return Some(root.join(name.get_ref()))
                .filter(|folder| folder.is_dir())
                .unwrap_or(self.root.to_owned());
        } else if !folder.is_dir() {
            self.error(name, format!("there is no folder {}", files::display(&folder)));
        }
        folder
    }

    fn duration(&mut self, text: &Option<Text>, usual: Duration) -> Duration {
        let Some(text) = text else { return usual };
        let nanos =
            ite_core::time::parse_duration(text.get_ref()).and_then(|nanos| nanos.try_into().ok());
        nanos.filter(|nanos| *nanos > 0).map(Duration::from_nanos).unwrap_or_else(|| {
            self.error(text, "expected a duration above zero, such as \"30s\" or \"5m\"");
            usual
        })
    }

    /// A number of bytes, or a text such as "128MiB".
    fn size(&mut self, size: &Spanned<toml::Value>) -> usize {
        let text = size.get_ref().as_str().map_or_else(
            || size.get_ref().as_integer().unwrap_or(0).to_string(),
            str::to_lowercase,
        );
        let (number, unit) =
            text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        let units = [
            ("", 1),
            ("b", 1),
            ("kb", 1000),
            ("mb", 1_000_000),
            ("kib", 1 << 10),
            ("mib", 1 << 20),
        ];
        let bytes = units
            .iter()
            .find(|(name, _)| *name == unit.trim())
            .and_then(|(_, factor)| number.parse::<usize>().ok()?.checked_mul(*factor));
        bytes.filter(|bytes| (1..=ite_core::eval::MAX_LENGTH).contains(bytes)).unwrap_or_else(
            || {
                self.error(size, "expected a size of up to 256 MiB, such as \"128MiB\"");
                0
            },
        )
    }

    fn tls(&mut self, tls: &Spanned<Tls>) -> TlsSettings {
        let Tls { ca, cert, key, server_name } = tls.get_ref();
        if cert.is_some() != key.is_some() {
            self.error(tls, "`cert` and `key` go together");
        }
        let [ca, cert, key, server_name] =
            [ca, cert, key, server_name].map(|text| text.as_ref().map(|text| self.setting(text)));
        TlsSettings { ca, identity: cert.zip(key).map(Into::into), server_name }
    }

    fn extras(&mut self, annotations: &BTreeMap<Text, Vec<Text>>) -> Vec<Extra> {
        let mut extras = Vec::new();
        for (target, text) in
            annotations.iter().flat_map(|(target, all)| all.iter().map(move |text| (target, text)))
        {
            let Setting { text: written, place } = self.setting(text);
            match annotation::parse(written.trim().trim_start_matches("@ite")) {
                Ok(meaning) => extras.push(Extra {
                    target: self.setting(target),
                    annotation: Annotation { meaning, place },
                }),
                Err(cause) => self.error(text, cause),
            }
        }
        extras
    }

    /// With `reflects`, a tool that lists no protocols speaks all that it offers.
    fn tool(
        &mut self,
        name: &Text,
        tool: &Tool,
        reflects: bool,
    ) -> (ToolSettings, Option<Vec<Setting>>) {
        let word = name.get_ref();
        if !word.starts_with(|c: char| c.is_alphabetic() || c == '_')
            || !word.chars().all(|c| c.is_alphanumeric() || c == '_')
        {
            self.error(name, "tests could not write this name: use letters, digits and `_`");
        }
        match &tool.command {
            Some(command) if command.get_ref().is_empty() => {
                self.error(command, "the command needs a program")
            }
            None if tool.env.is_some() || tool.cwd.is_some() || tool.start_timeout.is_some() => {
                self.error(name, "`env`, `cwd` and `start_timeout` need a `command`");
            }
            None if tool.protocols.is_none() && !reflects => {
                self.error(name, "the tool needs `protocols`")
            }
            _ => {}
        }
        if let Some(registered) =
            tool.registered.as_ref().filter(|_| tool.address.is_some() || tool.command.is_some())
        {
            self.error(registered, "a registered tool has no `address` and no `command`");
        }
        for key in tool.metadata.iter().flat_map(BTreeMap::keys) {
            if let Err(cause) = check_metadata_key(key.get_ref()) {
                self.error(key, cause);
            }
        }
        let [env, metadata] = [&tool.env, &tool.metadata].map(|table| {
            table
                .iter()
                .flatten()
                .map(|(key, value)| (key.get_ref().clone(), self.setting(value)))
                .collect()
        });
        let settings = ToolSettings {
            name: self.setting(name),
            address: tool.address.as_ref().map(|text| self.setting(text)),
            command: tool
                .command
                .iter()
                .flat_map(Spanned::get_ref)
                .map(|text| self.setting(text))
                .collect(),
            env,
            cwd: tool.cwd.as_ref().map(|text| self.setting(text)),
            metadata,
            start_timeout: self.duration(&tool.start_timeout, START_TIMEOUT),
            tls: tool.tls.as_ref().map(|tls| self.tls(tls)),
            shared: tool.shared.unwrap_or(false),
            registered: tool.registered.as_ref().map(|text| self.setting(text)),
            token: tool.token.as_ref().map(|text| self.setting(text)),
            gzip: tool.compression == Some(Compression::Gzip),
            long_double: tool.long_double,
            background: tool.protocols.as_ref().map_or(!reflects, Vec::is_empty),
        };
        (
            settings,
            tool.protocols.as_ref().map(|all| all.iter().map(|text| self.setting(text)).collect()),
        )
    }
}
