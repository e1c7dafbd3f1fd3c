//! Turns the call of a script's block into a call of the script tool, which is sent the script.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use ite_core::config::Job;
use ite_core::eval::Scope;
use ite_core::interface::Method;
use ite_core::{Failure, ToolError, wire};
use prost::Message;

use super::{Call, Link, LinkFuture, Receiver, Sender};
use crate::access::{RUN_SEQUENCE, Script};

pub(crate) struct Scripted {
    job: Arc<Job>,
    tool: Arc<dyn Link>,
}

/// The files beside a script whose names start with its own, as `login.txt` and `login_1.png` do for `login.sh`.
fn verification_files(script: &Path, most: usize) -> io::Result<HashMap<String, Vec<u8>>> {
    let (stem, mut files, mut size) =
        (script.file_stem().unwrap_or_default().to_string_lossy(), HashMap::new(), 0);
    for entry in std::fs::read_dir(script.parent().unwrap_or(script))? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if name.strip_prefix(&*stem).is_some_and(|rest| rest.starts_with(['.', '_', '-']))
            && path != script
            && path.is_file()
            && !name.ends_with(".ite")
            && name != "ite.toml"
        {
            size += path.metadata()?.len();
            if size > most as u64 {
                return Err(io::Error::other(super::over_limit(&size, most)));
            }
            files.insert(name, std::fs::read(&path)?);
        }
    }
    Ok(files)
}

impl Scripted {
    pub fn new(job: Arc<Job>, tool: Arc<dyn Link>) -> Scripted {
        Scripted { job, tool }
    }

    fn script(
        &self,
        method: &Method,
        script: &ite_core::interface::Script,
        request: &Bytes,
    ) -> Result<Script, String> {
        let (interface, path) =
            (&self.job.suite.interface, self.job.settings.root.join(&script.path));
        let (given, scope) =
            (wire::decode_fields(interface, method.request, request)?, Scope::empty(interface));
        let parameters = (0..).zip(&interface[method.request].fields).map(|(index, field)| {
            scope
                .text(&given.read(interface, index))
                .map(|text| (field.name.clone(), text.into_owned()))
                .map_err(|fault| fault.to_string())
        });
        let unreadable = |error| {
            format!(
                "cannot read {} or a file beside it: {}",
                path.display(),
                ite_core::diagnostic::cause(&error)
            )
        };
        Ok(Script {
            name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            text: std::fs::read(&path).map_err(unreadable)?,
            parameters: parameters.collect::<Result<_, _>>()?,
            files: verification_files(&path, self.job.settings.limits.message_size)
                .map_err(unreadable)?,
            check: script.check,
        })
    }
}

impl Link for Scripted {
    fn call<'a>(&'a self, call: Call<'a>, request: Bytes) -> LinkFuture<'a, Bytes> {
        Box::pin(async move {
            let mut methods = self.job.suite.interface.methods.iter();
            let Some((method, script)) = methods.find_map(|own| {
                Some((own, own.script.as_ref().filter(|_| own.path == call.path)?))
            }) else {
                // The tool does not know the blocks that a sequence would name.
                return if call.path == RUN_SEQUENCE {
                    Err(ToolError::status(12, "", Bytes::new()).into())
                } else {
                    self.tool.call(call, request).await
                };
            };
            let script = self.script(method, script, &request).map_err(Failure::NoAnswer)?;
            match self
                .tool
                .call(
                    Call { path: "/ite.v1.ScriptRunner/Run", ..call },
                    script.encode_to_vec().into(),
                )
                .await
            {
                // A mock serves the block itself.
                Err(failure) if crate::reflection::is_unimplemented(&failure) => {
                    self.tool.call(call, request).await
                }
                answer => answer,
            }
        })
    }

    fn open<'a>(&'a self, call: Call<'a>) -> LinkFuture<'a, (Box<dyn Sender>, Box<dyn Receiver>)> {
        self.tool.open(call)
    }
}
