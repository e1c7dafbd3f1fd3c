//! A tool for `annotated.proto`, which runs inside the test's process.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ite_runtime::server::{Service, Status};

use crate::support::{Scratch, repository};

#[derive(Clone, PartialEq, prost::Message)]
struct HeatRequest {
    #[prost(string, tag = "2")]
    label: String,
    #[prost(int32, tag = "4")]
    degrees: i32,
}

#[derive(Default)]
pub struct Kettle {
    /// The label and the degrees of each `Heat`.
    pub heated: Mutex<Vec<(String, i32)>>,
    /// How many calls of `Descale` are running, and the most that ever were.
    descaling: AtomicUsize,
    pub most_descaling: AtomicUsize,
}

impl Kettle {
    pub fn labels(&self) -> Vec<String> {
        self.heated.lock().unwrap().iter().map(|(label, _)| label.clone()).collect()
    }

    pub fn wait_for(&self, label: &str) {
        let seen = (0..6000).any(|_| {
            std::thread::sleep(Duration::from_millis(20));
            self.labels().iter().any(|seen| seen == label)
        });
        assert!(seen, "no `Heat` with the label {label}");
    }
}

pub fn service(kettle: &Arc<Kettle>) -> Service {
    Service::default()
        .unary("/cases.annotated.Kettle/Heat", kettle, |kettle, request: HeatRequest| async move {
            kettle.heated.lock().unwrap().push((request.label.clone(), request.degrees));
            match request.label.strip_prefix("refuse ") {
                Some(message) => Err(Status::aborted(message)),
                None => Ok(()),
            }
        })
        .unary("/cases.annotated.Kettle/Descale", kettle, |kettle, (): ()| async move {
            kettle
                .most_descaling
                .fetch_max(kettle.descaling.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            tokio::time::sleep(Duration::from_millis(30)).await;
            kettle.descaling.fetch_sub(1, Ordering::SeqCst);
            Ok(())
        })
        .unary("/cases.annotated.Kettle/IsHot", kettle, |_, (): ()| async { Ok(true) })
        .unary("/cases.annotated.Kettle/GetDisplay", kettle, |_, (): ()| async {
            Ok("ready".to_owned())
        })
        .unary("/cases.annotated.Kettle/GetLevel", kettle, |_, (): ()| async { Ok(500) })
}

/// Runs `serve` on a loopback port in a thread of its own, and gives the address.
pub fn listen<F: Future>(
    serve: impl FnOnce(tokio::net::TcpListener) -> F + Send + 'static,
) -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    listener.set_nonblocking(true).unwrap();
    std::thread::spawn(|| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime
            .block_on(async { serve(tokio::net::TcpListener::from_std(listener).unwrap()).await });
    });
    address
}

/// A project whose tool `kettle` has these settings.
pub fn project_with(settings: &str) -> Scratch {
    let project = Scratch::new();
    project.copy(&repository().join("tests/cases/idl/annotated.proto"), "kettle.proto");
    project.write("ite.toml", format!("idl = ['kettle.proto']\n[tools.kettle]\nprotocols = ['cases.annotated.Kettle']\n{settings}\n"));
    project
}

/// A project with these tests, and the kettle that it reaches.
pub fn project(tests: &str) -> (Scratch, Arc<Kettle>) {
    let kettle = Arc::default();
    let service = service(&kettle);
    let project =
        project_with(&format!("address = '{}'", listen(|listener| service.serve(listener))));
    project.write("tests.ite", tests);
    (project, kettle)
}
