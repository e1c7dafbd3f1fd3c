//! ChromeDriver: its process, and WebDriver's commands to it.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use ite_runtime::Group;
use ite_runtime::server::{Code, Status};
use serde_json::Value as Json;

pub struct Driver {
    /// It has a random path, because any user of the machine can reach the port.
    base: String,
    client: Client<HttpConnector, Full<Bytes>>,
    _group: Group,
}

impl Driver {
    pub fn start(program: &PathBuf) -> Result<Driver, String> {
        let failed = |error: std::io::Error| {
            format!(
                "cannot start {}: {error}; install ChromeDriver, or name it with `--driver`",
                program.display()
            )
        };
        let (folder, path) = (
            tempfile::Builder::new().prefix("ite-").tempdir().map_err(failed)?.keep(),
            uuid::Uuid::new_v4().simple(),
        );
        let mut command = Command::new(program);
        command
            .args(["--port=0", &format!("--url-base={path}")])
            .env("TMPDIR", &folder)
            .env_remove(ite_runtime::access::TOKEN_VARIABLE);
        let mut group =
            Group::spawn(command.stdout(Stdio::piped()).stderr(Stdio::null()), Some(&folder))
                .map_err(failed)?;
        let mut lines = group
            .leader
            .stdout
            .take()
            .into_iter()
            .flat_map(|output| BufReader::new(output).lines().map_while(Result::ok));
        let port = lines.find_map(|line| {
            line.split("started successfully on port ")
                .nth(1)?
                .trim_end_matches('.')
                .parse::<u16>()
                .ok()
        });
        let port = port.ok_or_else(|| format!("{} ended before it listened", program.display()))?;
        std::thread::spawn(move || lines.for_each(drop));
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        let client =
            Client::builder(TokioExecutor::new()).retry_canceled_requests(false).build(connector);
        Ok(Driver { base: format!("http://127.0.0.1:{port}/{path}"), client, _group: group })
    }

    /// A command with a body is a POST. An error that passes as the page settles is `ABORTED`.
    pub async fn send(
        &self,
        method: &str,
        path: &str,
        body: Option<&Json>,
    ) -> Result<Json, Status> {
        let broken = |error: &dyn std::fmt::Display| {
            Status::internal(format!("the browser's driver does not answer: {error}"))
        };
        let request = hyper::Request::builder()
            .method(method)
            .uri(format!("{}/{path}", self.base))
            .header("content-type", "application/json");
        let request = request
            .body(Full::from(body.map(Json::to_string).unwrap_or_default()))
            .map_err(|error| broken(&error))?;
        let response = self.client.request(request).await.map_err(|error| broken(&error))?;
        let is_good = response.status().is_success();
        let bytes =
            response.into_body().collect().await.map_err(|error| broken(&error))?.to_bytes();
        let value =
            serde_json::from_slice::<Json>(&bytes).map_err(|error| broken(&error))?["value"].take();
        if is_good {
            return Ok(value);
        }
        let message = value["message"]
            .as_str()
            .unwrap_or_default()
            .split("\n  (Session info")
            .next()
            .unwrap_or_default();
        let code = match value["error"].as_str().unwrap_or_default() {
            "stale element reference"
            | "element not interactable"
            | "element click intercepted" => Code::Aborted,
            "invalid argument" | "invalid selector" => Code::InvalidArgument,
            _ if message.contains("net::ERR_") => Code::Unavailable,
            _ => Code::Internal,
        };
        Err(Status::new(code, message))
    }
}
