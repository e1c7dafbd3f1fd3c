//! The pages that read a run's logs.

use askama::Template;
use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{Html, IntoResponse};
use ite_report::{Run, html};

use super::{length, moment};
use crate::store::{Comment, ResultRow};
use crate::web::{Answer, Frame, Outcome, Problem, Request, page};

fn read(request: &Request, id: i64) -> Outcome<Run<'static>> {
    let store = &request.studio.store;
    Ok(match &store.logs_of(&store.run(id)?)[..] {
        [only] => Run::alone(only)?,
        several => Run::merged(several)?,
    })
}

#[derive(Template)]
#[template(path = "reports/result.html")]
struct ResultPage {
    frame: Frame,
    result: ResultRow,
    /// HTML.
    details: String,
    comments: Vec<Comment>,
}

pub fn result(request: &Request) -> Answer {
    let store = &request.studio.store;
    let result = store.result(request.fields.parsed("run")?, request.fields.parsed("position")?)?;
    let run = read(request, result.run)?;
    let entry =
        run.entries.get(result.position as usize).ok_or_else(|| Problem::missing("result"))?;
    page(&ResultPage {
        frame: request.frame("reports", &result.name),
        details: html::test_details(&run, entry)?,
        comments: store.comments(result.run, Some(result.position))?,
        result,
    })
}

/// The report has a script of its own, so it gets an origin of its own.
pub fn report(request: &Request) -> Answer {
    let mut page = Vec::new();
    html::write(&read(request, request.fields.parsed("id")?)?, &mut page)?;
    Ok(([(CONTENT_SECURITY_POLICY, "sandbox allow-scripts; frame-ancestors 'none'")], Html(page))
        .into_response())
}

pub fn download(request: &Request) -> Answer {
    let store = &request.studio.store;
    let run = store.run(request.fields.parsed("id")?)?;
    let (logs, index) =
        (store.logs_of(&run), request.fields.optional::<usize>("log")?.unwrap_or(0));
    let file = std::fs::File::open(logs.get(index).ok_or_else(|| Problem::missing("log"))?)?;
    let name =
        format!("attachment; filename=\"run-{}-{index}.{}\"", run.id, ite_runtime::log::EXTENSION);
    let body =
        Body::from_stream(tokio_util::io::ReaderStream::new(tokio::fs::File::from_std(file)));
    Ok(([(CONTENT_TYPE, "application/octet-stream"), (CONTENT_DISPOSITION, &name)], body)
        .into_response())
}
