//! A project with no IDL asks its tools.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ite_runtime::server::tokio_stream::StreamExt;
use ite_runtime::server::{Service, Status, Streaming};
use prost::Message;

use crate::kettle::listen;
use crate::support::{Scratch, repository};

#[derive(Message)]
struct Question {
    #[prost(string, optional, tag = "7")]
    list_services: Option<String>,
}

/// Each field is an encoded message whose field 1 is the answer.
#[derive(Message)]
struct Answer {
    #[prost(bytes = "vec", optional, tag = "4")]
    files: Option<Vec<u8>>,
    #[prost(bytes = "vec", optional, tag = "6")]
    services: Option<Vec<u8>>,
}

/// Offers v1 reflection for as long as `offered` is true.
fn kettle(offered: &Arc<AtomicBool>) -> Service {
    let reflection = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo";
    Service::default()
        .unary("/cases.annotated.Kettle/IsHot", offered, |_, (): ()| async { Ok(true) })
        .two_way_stream(reflection, offered, |offered, questions: Streaming<Question>| async move {
            let mut set =
                protox::compile(["annotated.proto"], [repository().join("tests/cases/idl")])
                    .unwrap();
            set.file.iter_mut().for_each(|file| file.source_code_info = None);
            let answers = questions.map(move |question| match question?.list_services {
                Some(_) => Ok(Answer {
                    files: None,
                    services: Some(
                        "cases.annotated.Kettle".to_owned().encode_to_vec().encode_to_vec(),
                    ),
                }),
                None => Ok(Answer { files: Some(set.encode_to_vec()), services: None }),
            });
            offered
                .load(Ordering::SeqCst)
                .then(|| Box::pin(answers) as Streaming<Answer>)
                .ok_or(Status::unimplemented(""))
        })
}

#[test]
fn the_interface_comes_from_the_tool_or_else_from_the_snapshot() {
    let (project, offered) = (Scratch::new(), Arc::default());
    let service = kettle(&offered);
    project.write(
        "ite.toml",
        format!("[tools.kettle]\naddress = '{}'\n", listen(|listener| service.serve(listener))),
    );
    project.write("a.ite", "test \"t\" { kettle.IsHot() }");
    project.ite("run").exits(3).says("ite.toml:1:").says("offers no server reflection");
    offered.store(true, Ordering::SeqCst);
    project.ite("run").exits(0).says("any annotations in the IDL are lost");
    offered.store(false, Ordering::SeqCst);
    project.ite("blocks").exits(0).says("check   IsHot()").says("ite.reflected.binpb is used");

    project.write(
        "ite.toml",
        project.read("ite.toml")
            + "[annotations]\n'cases.annotated.HeatRequest.degrees' = ['range 1 2']",
    );
    project
        .write("a.ite", "test \"t\" { kettle.Heat(degrees: 3) }")
        .ite("check")
        .exits(2)
        .says("1 to 2");
}
