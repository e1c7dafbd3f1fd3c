//! What a handler gets and gives. Handlers are plain functions that may block.

pub mod assets;
mod dispatch;
mod listen;
mod upload;

use std::str::FromStr;
use std::sync::Arc;

use askama::Template;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response};
use ite_core::{Diagnostic, Diagnostics};

pub use listen::{Address, Listener, Site};

use crate::Studio;
use crate::access::{Role, User};

pub type Outcome<T = ()> = Result<T, Problem>;
pub type Answer = Outcome<Response>;

/// Why a request was not done, in words for the user.
#[derive(Debug)]
pub struct Problem {
    pub status: StatusCode,
    pub message: String,
}

impl Problem {
    pub fn new(status: StatusCode, message: impl ToString) -> Problem {
        Problem { status, message: message.to_string() }
    }

    pub fn invalid(message: impl ToString) -> Problem {
        Problem::new(StatusCode::UNPROCESSABLE_ENTITY, message)
    }

    pub fn missing(what: &str) -> Problem {
        Problem::new(StatusCode::NOT_FOUND, format!("there is no such {what}"))
    }

    pub fn conflict(message: impl ToString) -> Problem {
        Problem::new(StatusCode::CONFLICT, message)
    }

    pub fn internal(cause: impl ToString) -> Problem {
        Problem::new(StatusCode::INTERNAL_SERVER_ERROR, cause)
    }
}

impl From<Diagnostics> for Problem {
    fn from(diagnostics: Diagnostics) -> Problem {
        Problem::invalid(diagnostics)
    }
}

impl From<Diagnostic> for Problem {
    fn from(diagnostic: Diagnostic) -> Problem {
        Diagnostics::from(diagnostic).into()
    }
}

impl From<rusqlite::Error> for Problem {
    fn from(error: rusqlite::Error) -> Problem {
        Problem::internal(format!("the studio's database cannot be used: {error}"))
    }
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Problem {
        Problem::internal(ite_core::diagnostic::cause(&error))
    }
}

impl From<Problem> for Diagnostic {
    fn from(problem: Problem) -> Diagnostic {
        Diagnostic::error(problem.message)
    }
}

/// The fields of a form, and then those of the query.
#[derive(Clone, Default)]
pub struct Fields(pub Vec<(String, String)>);

impl Fields {
    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn find(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// Empty if the field is missing.
    pub fn get(&self, name: &str) -> &str {
        self.find(name).unwrap_or("")
    }

    /// Nothing if the field is missing or empty.
    pub fn optional<T: FromStr>(&self, name: &str) -> Outcome<Option<T>> {
        let parse = |text: &str| {
            text.parse().map_err(|_| Problem::invalid(format!("{text:?} is no valid `{name}`")))
        };
        Some(self.get(name).trim()).filter(|text| !text.is_empty()).map(parse).transpose()
    }

    pub fn parsed<T: FromStr>(&self, name: &str) -> Outcome<T> {
        self.optional(name)?.ok_or_else(|| Problem::invalid(format!("`{name}` is missing")))
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.0.retain(|(own, _)| own != name);
        self.0.push((name.to_owned(), value.to_string()));
    }
}

pub struct Request {
    pub studio: Arc<Studio>,
    /// Only missing on the routes that need no login.
    pub user: Option<User>,
    pub peer: std::net::IpAddr,
    pub path: String,
    pub headers: HeaderMap,
    pub fields: Fields,
    pub uploads: Vec<Upload>,
}

/// A file that came with a request.
pub struct Upload {
    pub name: String,
    pub file: tempfile::TempPath,
}

/// What stands around every page.
pub struct Frame {
    pub title: String,
    /// The entry of the menu that the page belongs to.
    pub section: &'static str,
    pub project: String,
    pub user: Option<User>,
}

impl Frame {
    pub fn is_engineer(&self) -> bool {
        self.user.as_ref().is_some_and(|user| user.role >= Role::Engineer)
    }

    pub fn is_administrator(&self) -> bool {
        self.user.as_ref().is_some_and(|user| user.role == Role::Administrator)
    }
}

impl Request {
    pub fn frame(&self, section: &'static str, title: impl ToString) -> Frame {
        let project = self.user.as_ref().map(|_| self.studio.workspace.name()).unwrap_or_default();
        Frame { title: title.to_string(), section, project, user: self.user.clone() }
    }

    pub fn user_name(&self) -> &str {
        self.user.as_ref().map_or("", |user| &user.name)
    }

    /// Whether the user's tests may only read files in the project. Whoever started the studio can
    /// read the others anyway.
    pub fn is_confined(&self) -> bool {
        !self.user.as_ref().is_some_and(|user| user.is_owner)
    }
}

pub fn page(template: &impl Template) -> Answer {
    Ok(Html(template.render().map_err(Problem::internal)?).into_response())
}

pub fn link(path: &str, query: &[(&str, &str)]) -> String {
    match serde_urlencoded::to_string(query).unwrap_or_default() {
        query if query.is_empty() => path.to_owned(),
        query => format!("{path}?{query}"),
    }
}

pub fn redirect(path: &str, query: &[(&str, &str)]) -> Answer {
    Ok(Redirect::to(&link(path, query)).into_response())
}
