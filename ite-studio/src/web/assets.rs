//! The style sheets and scripts, which are part of the program.

use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use super::{Answer, Problem, Request};

const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

pub fn serve(request: &Request) -> Answer {
    let (kind, content) = match request.path.trim_start_matches("/assets/") {
        "studio.css" => (CSS, include_str!("../../assets/studio.css")),
        "graph.css" => (CSS, include_str!("../../assets/graph.css")),
        "page.js" => (SCRIPT, include_str!("../../assets/page.js")),
        "graph.js" => (SCRIPT, include_str!("../../assets/graph.js")),
        "editor.js" => (SCRIPT, include_str!("../../assets/editor.js")),
        "tracer.js" => (SCRIPT, include_str!("../../assets/tracer.js")),
        "icon.svg" => ("image/svg+xml", include_str!("../../assets/icon.svg")),
        _ => return Err(Problem::missing("file")),
    };
    Ok(([(CONTENT_TYPE, kind)], content).into_response())
}
