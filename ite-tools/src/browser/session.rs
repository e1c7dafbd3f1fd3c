//! One browser, and the controls of its page.

use std::time::{Duration, Instant};

use ite_runtime::server::{Code, Status};
use serde_json::{Value as Json, json};

use super::Options;
use super::driver::Driver;

/// The key under which WebDriver gives an element's id.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
const LOOK: &str = concat!(include_str!("page.js"), "return look(...arguments);");

pub struct Session<'a> {
    pub driver: &'a Driver,
    pub id: String,
    /// How long a control is waited for.
    pub patience: Duration,
}

/// Starts a browser, and gives its session's id.
pub async fn start(driver: &Driver, options: &Options) -> Result<String, Status> {
    let mut arguments = vec![
        "--window-size=1280,800",
        "--disable-component-update",
        "--disable-quic",
        "--disable-dev-shm-usage",
    ];
    arguments.extend((!options.show).then_some("--headless"));
    // Chromium refuses to start as root with its sandbox.
    arguments.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let mut own = json!({ "args": arguments });
    options.browser.iter().for_each(|program| own["binary"] = json!(program));
    let wanted = json!({ "capabilities": { "alwaysMatch": { "unhandledPromptBehavior": "accept", "goog:chromeOptions": own } } });
    Ok(driver.send("POST", "session", Some(&wanted)).await?["sessionId"]
        .as_str()
        .unwrap_or_default()
        .to_owned())
}

impl Session<'_> {
    pub async fn post(&self, command: &str, body: Json) -> Result<Json, Status> {
        self.driver.send("POST", &format!("session/{}/{command}", self.id), Some(&body)).await
    }

    pub async fn evaluate(&self, script: &str, arguments: Json) -> Result<Json, Status> {
        self.post("execute/sync", json!({ "script": script, "args": arguments })).await
    }

    pub async fn on(&self, found: &Json, command: &str, body: Json) -> Result<(), Status> {
        self.post(
            &format!(
                "element/{}/{command}",
                found["element"][ELEMENT].as_str().unwrap_or_default()
            ),
            body,
        )
        .await
        .map(drop)
    }

    pub async fn click(&self, found: &Json) -> Result<(), Status> {
        self.on(found, "click", json!({})).await?;
        self.settle().await;
        Ok(())
    }

    /// Works the mouse or the keyboard.
    pub async fn act(&self, actions: Json) -> Result<(), Status> {
        self.post("actions", actions).await?;
        self.settle().await;
        Ok(())
    }

    /// A form is submitted in a later task. The driver waits for the next page only once that has run,
    /// and the old page may be gone before it answers.
    async fn settle(&self) {
        drop(self.evaluate("return new Promise((done) => setTimeout(done))", json!([])).await);
    }

    /// The element of a button, scrolled to where the mouse can reach it.
    pub async fn in_view(&self, name: &str) -> Result<Json, Status> {
        let element = self.usable("button", name, None).await?["element"].take();
        let scroll = "arguments[0].scrollIntoView({ block: 'nearest', inline: 'nearest' })";
        self.evaluate(scroll, json!([element])).await?;
        Ok(element)
    }

    /// Tries again while a control is missing, disabled or out of reach, in which cases nothing was done to it.
    pub async fn patiently<T, F: Future<Output = Result<T, Status>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Result<T, Status> {
        let start = Instant::now();
        loop {
            match attempt().await {
                Err(status)
                    if matches!(status.code(), Code::NotFound | Code::Aborted)
                        && start.elapsed() < self.patience => {}
                result => return result,
            }
            ite_runtime::tokio::time::sleep(
                (start.elapsed() / 4).clamp(Duration::from_millis(5), Duration::from_millis(100)),
            )
            .await;
        }
    }

    pub async fn page(&self) -> Result<Json, Status> {
        self.patiently(|| async {
            Some(self.evaluate(LOOK, json!([null, "", null])).await?)
                .filter(|page| page["ready"] == true)
                .ok_or_else(|| Status::aborted("the page is still loading"))
        })
        .await
    }

    /// The one control of this sort and name, with its entries of the name `entry`.
    pub async fn find(&self, sort: &str, name: &str, entry: Option<&str>) -> Result<Json, Status> {
        let found = self.evaluate(LOOK, json!([sort, name, entry])).await?;
        match found["count"].as_u64() {
            Some(1) => Ok(found),
            Some(count @ 2..) => Err(Status::invalid_argument(format!(
                "{name:?} is ambiguous: {count} controls match; name one by `css:SELECTOR`"
            ))),
            _ => Err(Status::not_found(format!(
                "the page shows no {sort} {name:?}; it has {}",
                found["others"]
            ))),
        }
    }

    /// Like `find`, for a control that is about to be used.
    pub async fn usable(
        &self,
        sort: &str,
        name: &str,
        entry: Option<&str>,
    ) -> Result<Json, Status> {
        Some(self.find(sort, name, entry).await?)
            .filter(|found| found["enabled"] == true)
            .ok_or_else(|| Status::aborted(format!("the {sort} {name:?} is disabled or read-only")))
    }
}
