//! A tool that works a web browser as a person would, over WebDriver.

mod driver;
mod gestures;
mod session;

use std::path::PathBuf;
use std::time::Duration;

use base64::Engine;
use ite_runtime::server::{Service, Status};
use ite_runtime::tokio::sync::Mutex;
use serde_json::{Value as Json, json};

use crate::ite::v1::*;
use driver::Driver;
use session::Session;

pub struct Options {
    /// ChromeDriver's program.
    pub driver: PathBuf,
    /// The browser's program, unless the driver is to find it.
    pub browser: Option<PathBuf>,
    /// What is put before an address that starts with `/`.
    pub base: Option<String>,
    /// Open a window.
    pub show: bool,
    /// How long a step waits for its control.
    pub wait: Duration,
}

enum State {
    Unstarted,
    /// With its session's id.
    Running(String),
    Stopped,
}

struct Browser {
    options: Options,
    driver: Driver,
    state: Mutex<State>,
}

pub fn service(options: Options) -> Result<Service, String> {
    let browser = Browser {
        driver: Driver::start(&options.driver)?,
        options,
        state: Mutex::new(State::Unstarted),
    };
    Ok(browser::service(browser).named("ite tool browser", env!("CARGO_PKG_VERSION")).guarded())
}

fn text(json: &Json) -> String {
    json.as_str().unwrap_or_default().to_owned()
}

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Browser {
    /// With `anew`, a browser that was stopped is started again.
    async fn session(&self, anew: bool) -> Result<Session<'_>, Status> {
        let mut state = self.state.lock().await;
        let id = match &*state {
            State::Running(id) => id.clone(),
            State::Stopped if !anew => {
                return Err(Status::failed_precondition("the browser has been stopped"));
            }
            _ => session::start(&self.driver, &self.options).await?,
        };
        *state = State::Running(id.clone());
        Ok(Session { driver: &self.driver, id, patience: self.options.wait })
    }

    /// Clicks a control, unless it is in the state `checked` already.
    async fn press(&self, sort: &str, name: &str, checked: Option<bool>) -> Result<(), Status> {
        let session = self.session(false).await?;
        let attempt = || async {
            let found = session.usable(sort, name, None).await?;
            if checked.is_some_and(|checked| found["checked"] == checked) {
                Ok(())
            } else {
                session.click(&found).await
            }
        };
        session.patiently(attempt).await?;
        let Some(checked) = checked else { return Ok(()) };
        // A page may take its time, or remove the control.
        let check = || async {
            match session.find(sort, name, None).await {
                Ok(found) if found["checked"] != checked => Err(Status::aborted("")),
                _ => Ok(()),
            }
        };
        let refusal =
            |_| Status::failed_precondition(format!("a click does not change the {sort} {name:?}"));
        session.patiently(check).await.map_err(refusal)
    }

    async fn choose(
        &self,
        sort: &str,
        Choice { r#box: name, entry }: Choice,
    ) -> Result<(), Status> {
        let session = self.session(false).await?;
        let attempt = || async {
            match session.usable(sort, &name, Some(&entry)).await?["entries"]
                .as_array()
                .map_or(&[][..], Vec::as_slice)
            {
                [] => Err(Status::not_found(format!("the {sort} {name:?} has no entry {entry:?}"))),
                [one] if one["selected"] == true => Ok(()),
                [one] if one["enabled"] == true => session.click(one).await,
                [_] => Err(Status::aborted(format!("the entry {entry:?} is disabled"))),
                several => Err(Status::invalid_argument(format!(
                    "{entry:?} is ambiguous: {} entries match",
                    several.len()
                ))),
            }
        };
        session.patiently(attempt).await
    }

    async fn find(&self, sort: &str, name: &str, entry: Option<&str>) -> Result<Json, Status> {
        let session = self.session(false).await?;
        session.patiently(|| session.find(sort, name, entry)).await
    }

    async fn has_entry(
        &self,
        sort: &str,
        Entry { r#box: name, entry, selected }: Entry,
    ) -> Result<bool, Status> {
        let found = self.find(sort, &name, Some(&entry)).await?;
        Ok(found["entries"]
            .as_array()
            .into_iter()
            .flatten()
            .any(|own| selected.is_none_or(|selected| own["selected"] == selected)))
    }
}

impl browser::Tool for Browser {
    async fn start_browser(&self, (): ()) -> Result<(), Status> {
        self.session(true).await.map(drop)
    }

    async fn stop_browser(&self, (): ()) -> Result<(), Status> {
        match std::mem::replace(&mut *self.state.lock().await, State::Stopped) {
            State::Running(id) => {
                self.driver.send("DELETE", &format!("session/{id}"), None).await.map(drop)
            }
            _ => Ok(()),
        }
    }

    async fn init_browser(&self, (): ()) -> Result<(), Status> {
        let session = self.session(true).await?;
        session
            .evaluate("try { localStorage.clear(); sessionStorage.clear(); } catch {}", json!([]))
            .await?;
        session.post("url", json!({ "url": "about:blank" })).await?;
        session
            .post("goog/cdp/execute", json!({ "cmd": "Network.clearBrowserCookies", "params": {} }))
            .await
            .map(drop)
    }

    async fn set_textfield(&self, TextField { field, text }: TextField) -> Result<(), Status> {
        let session = self.session(false).await?;
        let attempt = || async {
            let found = session.usable("text field", &field, None).await?;
            if found["filled"] == true {
                session.on(&found, "clear", json!({})).await?;
            }
            session.on(&found, "value", json!({ "text": text })).await
        };
        session.patiently(attempt).await
    }

    async fn set_check_box(&self, request: CheckBox) -> Result<(), Status> {
        self.press("check box", &request.r#box, Some(request.checked)).await
    }

    async fn set_radio_button(&self, request: Button) -> Result<(), Status> {
        self.press("radio button", &request.button, Some(true)).await
    }

    async fn set_combo_box(&self, choice: Choice) -> Result<(), Status> {
        self.choose("combo box", choice).await
    }

    async fn set_list_box(&self, choice: Choice) -> Result<(), Status> {
        self.choose("list box", choice).await
    }

    async fn press_button(&self, request: Button) -> Result<(), Status> {
        self.press("button", &request.button, None).await
    }

    async fn follow_link(&self, request: Link) -> Result<(), Status> {
        self.press("link", &request.link, None).await
    }

    async fn drag(&self, Drag { item, target }: Drag) -> Result<(), Status> {
        let session = self.session(false).await?;
        let reach = async |name: &str| session.patiently(|| session.in_view(name)).await;
        // The target is looked for first, so that the button is not left held down without one.
        reach(&target).await?;
        session.act(gestures::grab(&reach(&item).await?)).await?;
        session.act(gestures::release_on(&reach(&target).await?)).await
    }

    async fn press_key(&self, Key { key }: Key) -> Result<(), Status> {
        self.session(false).await?.act(gestures::keystroke(&key)?).await
    }

    async fn goto_url(&self, Location { url }: Location) -> Result<(), Status> {
        let url = match (&self.options.base, url.starts_with('/')) {
            (_, false) => url,
            (Some(base), true) => format!("{}{url}", base.trim_end_matches('/')),
            (None, true) => {
                return Err(Status::invalid_argument(
                    "give a whole address, or start the tool with `--base URL`",
                ));
            }
        };
        let session = self.session(true).await?;
        session.post("url", json!({ "url": url })).await?;
        // The browser's own page for an error must not pass for the one that was asked for.
        match text(&session.page().await?["url"]).starts_with("chrome-error:") {
            true => Err(Status::unavailable(format!("the browser cannot load {url}"))),
            false => Ok(()),
        }
    }

    async fn check_url(&self, Location { url }: Location) -> Result<bool, Status> {
        let own = self.get_page(()).await?.url;
        let path = own.split_once("://").and_then(|(_, rest)| rest.find('/').map(|at| &rest[at..]));
        Ok(own == url || path == Some(&url) || (path == Some("/") && own == format!("{url}/")))
    }

    async fn check_title(&self, request: Title) -> Result<bool, Status> {
        Ok(words(&self.get_page(()).await?.title) == words(&request.title))
    }

    async fn check_content(&self, request: Content) -> Result<bool, Status> {
        Ok(self.get_page(()).await?.text.contains(&words(&request.text)))
    }

    async fn check_check_box(&self, request: CheckBox) -> Result<bool, Status> {
        Ok(self.find("check box", &request.r#box, None).await?["checked"] == request.checked)
    }

    async fn check_radio_button(&self, request: RadioButton) -> Result<bool, Status> {
        Ok(self.find("radio button", &request.button, None).await?["checked"] == request.checked)
    }

    async fn check_combo_box(&self, entry: Entry) -> Result<bool, Status> {
        self.has_entry("combo box", entry).await
    }

    async fn check_list_box(&self, entry: Entry) -> Result<bool, Status> {
        self.has_entry("list box", entry).await
    }

    async fn get_page(&self, (): ()) -> Result<Page, Status> {
        let page = self.session(false).await?.page().await?;
        Ok(Page { url: text(&page["url"]), title: text(&page["title"]), text: text(&page["text"]) })
    }

    async fn screenshot(&self, (): ()) -> Result<Screenshot, Status> {
        if !matches!(*self.state.lock().await, State::Running(_)) {
            return Err(Status::failed_precondition("the browser does not run"));
        }
        let session = self.session(false).await?;
        let (before, picture) = (
            session.page().await?,
            self.driver.send("GET", &format!("session/{}/screenshot", session.id), None).await?,
        );
        let png = base64::engine::general_purpose::STANDARD
            .decode(text(&picture))
            .map_err(|error| Status::internal(error.to_string()))?;
        // The page may have changed meanwhile.
        let mut shown = [before, session.page().await?]
            .map(|page| format!("{} {}", text(&page["text"]), text(&page["typed"])))
            .to_vec();
        shown.dedup();
        Ok(Screenshot { png, text: shown.join("\n") })
    }
}
