//! The way from a connection to a handler: the gate first, and only then the body.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use axum::Router;
use axum::extract::{ConnectInfo, DefaultBodyLimit};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};

use super::{Answer, Fields, Frame, Outcome, Problem, Request, page, upload};
use crate::Studio;
use crate::access::{Role, pages};
use crate::routes::{ROUTES, Route, UPLOAD};

/// The bytes of a form from an engineer, which may hold a file's text, and from anyone else.
const MAX_FORM: [usize; 2] = [16 << 20, 16 << 10];
const FORM_TIME: Duration = Duration::from_secs(60);
const MAX_UPLOAD: usize = 1 << 30;
const UPLOAD_TIME: Duration = Duration::from_secs(3600);

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
];

static NOWHERE: Route =
    Route { method: "GET", path: "", needs: None, handler: |_| Err(Problem::missing("page")) };

pub fn router(studio: &Arc<Studio>) -> Router {
    let handler = |route: &'static Route| {
        let studio = studio.clone();
        move |ConnectInfo(peer): ConnectInfo<SocketAddr>, request: axum::extract::Request| {
            respond(studio, route, peer, request)
        }
    };
    let router = ROUTES.iter().fold(Router::new(), |router, route| {
        let method = if route.method == "GET" { MethodFilter::GET } else { MethodFilter::POST };
        router.route(route.path, on(method, handler(route)))
    });
    router.fallback(handler(&NOWHERE)).layer(DefaultBodyLimit::max(MAX_UPLOAD))
}

async fn respond(
    studio: Arc<Studio>,
    route: &'static Route,
    peer: SocketAddr,
    http: axum::extract::Request,
) -> Response {
    let mut request = Request {
        studio,
        user: None,
        peer: peer.ip().to_canonical(),
        path: http.uri().path().to_owned(),
        headers: http.headers().clone(),
        fields: Fields::default(),
        uploads: Vec::new(),
    };
    // HTTP/2 has the host in the address.
    if let Some(host) = http.uri().authority().and_then(|host| host.as_str().parse().ok()) {
        request.headers.insert(header::HOST, host);
    }
    let answer = match admit(&mut request, route, http).await {
        Ok(()) => {
            let handle = move || (route.handler)(&request).or_else(|own| explain(&request, own));
            tokio::task::spawn_blocking(handle).await.map_err(Problem::internal).flatten()
        }
        Err(problem) => explain(&request, problem),
    };
    let mut response =
        answer.unwrap_or_else(|problem| (problem.status, problem.message + "\n").into_response());
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn admit(request: &mut Request, route: &Route, http: axum::extract::Request) -> Outcome {
    let gate = &request.studio.gate;
    gate.check_source(request, route.method == "POST")?;
    request.user = tokio::task::block_in_place(|| gate.identify(request))?;
    match (route.needs, &request.user) {
        (Some(_), None) => return Err(Problem::new(StatusCode::UNAUTHORIZED, "log in first")),
        (Some(role), Some(user)) if user.role < role => {
            let message = format!("this needs the role {role}, and yours is {}", user.role);
            return Err(Problem::new(StatusCode::FORBIDDEN, message));
        }
        _ => {}
    }

    let query = decode(http.uri().query().unwrap_or("").as_bytes())?;
    let too_slow = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the request took too long");
    if route.path == UPLOAD {
        tokio::time::timeout(UPLOAD_TIME, upload::receive(request, http))
            .await
            .map_err(too_slow)??;
    } else if route.method == "POST" {
        let most = MAX_FORM[usize::from(route.needs < Some(Role::Engineer))];
        let body = tokio::time::timeout(FORM_TIME, axum::body::to_bytes(http.into_body(), most));
        let body = body.await.map_err(too_slow)?.map_err(|_| {
            let message = format!("the form is cut short, or larger than {} KiB", most >> 10);
            Problem::new(StatusCode::PAYLOAD_TOO_LARGE, message)
        })?;
        request.fields.0 = decode(&body)?;
    }
    request.fields.0.extend(query);
    Ok(())
}

fn decode(form: &[u8]) -> Outcome<Vec<(String, String)>> {
    serde_urlencoded::from_bytes(form).map_err(Problem::invalid)
}

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage<'a> {
    frame: Frame,
    message: &'a str,
}

/// A page for a browser that navigates. Scripts and programs get the plain words.
fn explain(request: &Request, problem: Problem) -> Answer {
    let accepted = request.headers.get(header::ACCEPT).and_then(|value| value.to_str().ok());
    let body = match problem.status {
        _ if !accepted.is_some_and(|types| types.contains("text/html")) => return Err(problem),
        StatusCode::UNAUTHORIZED => pages::login_form(request, &problem.message),
        status => {
            let frame = request.frame("", status.canonical_reason().unwrap_or(""));
            page(&ProblemPage { frame, message: &problem.message })
        }
    };
    Ok((problem.status, body?).into_response())
}
