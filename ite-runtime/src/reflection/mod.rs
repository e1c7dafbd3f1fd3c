//! Asks tools for their interfaces, by gRPC server reflection.

pub(crate) mod conflicts;
pub(crate) mod messages;

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use ite_core::config::Job;
use ite_core::plan::ToolId;
use ite_core::{Diagnostic, Diagnostics, Failure};

use crate::secrets::Secrets;
use crate::tools::{Site, Tools};
use crate::{Channel, Sort, Stream};
use messages::{Named, PATHS, Request, Response};

const TIMEOUT: Duration = Duration::from_secs(30);

/// The most files that one tool may describe.
const MAX_FILES: usize = 20_000;

/// What a tool says of itself.
#[derive(Default)]
pub struct Reflected {
    pub services: Vec<String>,
    /// Encoded `FileDescriptorProto`s, by name.
    pub files: BTreeMap<String, Bytes>,
}

/// Asks each of `tools`, which are started for that if need be. The outer error is for bad settings.
pub fn reflect(
    job: &std::sync::Arc<Job>,
    tools: &[ToolId],
) -> Result<Vec<Result<Reflected, Diagnostic>>, Diagnostics> {
    let (runtime, mut secrets) = (crate::engine::runtime()?, Secrets::default());
    let mut all = Tools::new(job, &Site::new(job, tools)?, None, &mut secrets)?;
    let answers = tools.iter().map(|&tool| {
        let answer = runtime.block_on(async {
            all.reach(&[tool], &mut drop).await.map_err(|finding| {
                [finding.message].into_iter().chain(finding.notes).collect::<Vec<_>>().join("\n")
            })?;
            match ask(&all.onlooker(tool).recording(Some(TIMEOUT)), None).await {
                Err(failure) if is_unimplemented(&failure) => {
                    Err("it offers no server reflection: list its IDL under `idl`".to_owned())
                }
                answer => answer.map_err(|failure| failure.to_string()),
            }
        });
        answer.map_err(|mut cause| {
            secrets.mask_text(&mut cause);
            let name = &job.settings.tools[tool.index()].name;
            name.error(format!("cannot ask `{}` for its interface", name.text)).note(cause)
        })
    });
    Ok(answers.collect())
}

pub(crate) fn is_unimplemented(failure: &Failure) -> bool {
    matches!(failure, Failure::Tool(error) if error.name == "UNIMPLEMENTED")
}

/// The files of these services, or of all.
pub(crate) async fn ask(
    channel: &Channel,
    services: Option<&[String]>,
) -> Result<Reflected, Failure> {
    match ask_at(channel, PATHS[0], services).await {
        Err(failure) if is_unimplemented(&failure) => ask_at(channel, PATHS[1], services).await,
        answer => answer,
    }
}

async fn ask_at(
    channel: &Channel,
    path: &str,
    services: Option<&[String]>,
) -> Result<Reflected, Failure> {
    let mut stream: Stream<Request, Response> = channel.open(path, Sort::TwoWay, None).await?;
    let mut exchange = async |request: Request| {
        stream.send(&request);
        stream
            .next()
            .await?
            .ok_or_else(|| Failure::NoAnswer("the reflection service ended early".to_owned()))
    };
    let listed =
        exchange(Request { list_services: Some(String::new()), ..Request::default() }).await?;
    let listed = listed.services.unwrap_or_default().all.into_iter().map(|service| service.name);
    let mut reflected = Reflected {
        services: listed.filter(|name| !name.starts_with("grpc.reflection.")).collect(),
        ..Reflected::default()
    };
    reflected.services.sort();
    let by_symbol = |name: &String| Request {
        file_containing_symbol: Some(name.clone()),
        ..Request::default()
    };
    let wanted = reflected
        .services
        .iter()
        .filter(|name| services.is_none_or(|wanted| wanted.contains(name)));
    let mut pending: Vec<Request> = wanted.map(by_symbol).collect();
    while let Some(request) = pending.pop() {
        if request.file_by_filename.as_ref().is_some_and(|name| reflected.files.contains_key(name))
        {
            continue;
        }
        // A file that the tool cannot give may hold only options. If not, a type will be missed.
        for descriptor in exchange(request).await?.files.unwrap_or_default().descriptors {
            let Named { name, imports } = crate::channel::decode(descriptor.clone())?;
            if reflected.files.insert(name, descriptor).is_none() {
                pending.extend(
                    imports
                        .into_iter()
                        .map(|name| Request { file_by_filename: Some(name), ..Request::default() }),
                );
            }
        }
        if reflected.files.len() > MAX_FILES {
            return Err(Failure::NoAnswer(format!(
                "the tool describes more than {MAX_FILES} files"
            )));
        }
    }
    Ok(reflected)
}
