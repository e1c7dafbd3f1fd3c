//! Asks tools for their interfaces, by gRPC server reflection.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use ite_core::config::Job;
use ite_core::plan::ToolId;
use ite_core::{Diagnostic, Diagnostics, Failure};
use prost::Message;

use crate::secrets::Secrets;
use crate::tools::Tools;
use crate::{Channel, Sort, Stream};

const PATHS: [&str; 2] = [
    "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
];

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

/// The three questions are members of a oneof, so at most one is set.
#[derive(Message)]
struct Request {
    #[prost(string, optional, tag = "3")]
    file_by_filename: Option<String>,
    #[prost(string, optional, tag = "4")]
    file_containing_symbol: Option<String>,
    #[prost(string, optional, tag = "7")]
    list_services: Option<String>,
}

#[derive(Message)]
struct Response {
    #[prost(message, optional, tag = "4")]
    files: Option<Files>,
    #[prost(message, optional, tag = "6")]
    services: Option<Services>,
}

#[derive(Message)]
struct Files {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    descriptors: Vec<Bytes>,
}

#[derive(Message)]
struct Services {
    #[prost(message, repeated, tag = "1")]
    all: Vec<Named>,
}

/// A service's name, or the start of a file's descriptor.
#[derive(Message)]
struct Named {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, repeated, tag = "3")]
    imports: Vec<String>,
}

/// Asks each of `tools`, which are started for that if need be. The outer error is for bad settings.
pub fn reflect(
    job: &Job,
    tools: &[ToolId],
) -> Result<Vec<Result<Reflected, Diagnostic>>, Diagnostics> {
    let (runtime, mut secrets) = (crate::engine::runtime()?, Secrets::default());
    let mut all = Tools::new(job, tools, None, &mut secrets)?;
    let answers = tools.iter().map(|&tool| {
        let answer = runtime.block_on(async {
            let started = all.acquire(&[tool], drop).await;
            all.release();
            started.map_err(|finding| [finding.message].into_iter().chain(finding.notes).collect::<Vec<_>>().join("\n"))?;
            let channel = all.channel(tool).recording(Some(TIMEOUT));
            let unimplemented = |answer: &Result<_, Failure>| matches!(answer, Err(Failure::Tool(error)) if error.name == "UNIMPLEMENTED");
            let mut answer = ask(&channel, PATHS[0]).await;
            if unimplemented(&answer) {
                answer = ask(&channel, PATHS[1]).await;
            }
            match unimplemented(&answer) {
                true => Err("it offers no server reflection: list its IDL under `idl`".to_owned()),
                false => answer.map_err(|failure| failure.to_string()),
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

async fn ask(channel: &Channel, path: &str) -> Result<Reflected, Failure> {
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
    let services = listed.services.unwrap_or_default().all.into_iter().map(|service| service.name);
    let mut reflected = Reflected {
        services: services.filter(|name| !name.starts_with("grpc.reflection.")).collect(),
        ..Reflected::default()
    };
    reflected.services.sort();
    let by_symbol = |name: &String| Request {
        file_containing_symbol: Some(name.clone()),
        ..Request::default()
    };
    let mut pending: Vec<Request> = reflected.services.iter().map(by_symbol).collect();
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
