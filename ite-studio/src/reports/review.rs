//! What changes the stored runs: uploads, statuses, comments and deletion.

use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use ite_report::Run;

use crate::store::{Origin, STATUSES};
use crate::web::{Answer, Problem, Request, redirect};

const MAX_COMMENT: usize = 10_000;

pub fn upload(request: &Request) -> Answer {
    let logs: Vec<_> = request.uploads.iter().map(|upload| upload.file.to_path_buf()).collect();
    if logs.is_empty() {
        return Err(Problem::invalid("the form has no file named `log`"));
    }
    let run = Run::merged(&logs).map_err(|error| {
        let named = request.uploads.iter().fold(error.render(false), |text, upload| {
            text.replace(
                &upload.file.display().to_string(),
                &ite_core::diagnostic::printable(&upload.name),
            )
        });
        Problem::invalid(named)
    })?;
    let [label, system] = ["label", "system"].map(|name| request.fields.get(name).trim());
    let label =
        format!("{} by {}", if label.is_empty() { "uploaded" } else { label }, request.user_name());
    let id = request.studio.store.add(
        &run,
        &logs,
        &Origin { label, system: system.to_owned(), is_stepped: false },
    )?;
    if request.headers.contains_key(header::ORIGIN) {
        return to_run(id);
    }
    Ok((StatusCode::CREATED, format!("{}/run?id={id}\n", request.studio.gate.origin()))
        .into_response())
}

fn to_run(id: i64) -> Answer {
    redirect("/run", &[("id", &id.to_string())])
}

pub fn set_status(request: &Request) -> Answer {
    let (id, status) = (request.fields.parsed("run")?, request.fields.get("status"));
    if !STATUSES.contains(&status) {
        return Err(Problem::invalid(format!("the status is one of: {}", STATUSES.join(", "))));
    }
    request.studio.store.set_status(id, status, request.user_name())?;
    to_run(id)
}

pub fn comment(request: &Request) -> Answer {
    let (id, position) = (request.fields.parsed("run")?, request.fields.optional("position")?);
    let text = request.fields.get("text").trim().replace("\r\n", "\n");
    if !(1..=MAX_COMMENT).contains(&text.chars().count()) {
        return Err(Problem::invalid(format!("a comment has 1 to {MAX_COMMENT} characters")));
    }
    request.studio.store.comment(id, position, request.user_name(), &text)?;
    match position {
        Some(position) => {
            redirect("/result", &[("run", &id.to_string()), ("position", &position.to_string())])
        }
        None => to_run(id),
    }
}

pub fn delete_comment(request: &Request) -> Answer {
    to_run(request.studio.store.delete_comment(request.fields.parsed("comment")?)?)
}

pub fn delete_run(request: &Request) -> Answer {
    let store = &request.studio.store;
    store.delete(&store.run(request.fields.parsed("run")?)?)?;
    redirect("/runs", &[])
}
