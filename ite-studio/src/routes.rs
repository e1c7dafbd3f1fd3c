//! Every route, with the least role that may use it. Nothing is served that is not listed here.

use crate::access::{Role, pages as accounts};
use crate::web::{Answer, Request, assets};
use crate::{editor, models, reports, rules, tracer};

pub struct Route {
    pub method: &'static str,
    pub path: &'static str,
    /// Nothing if it needs no login.
    pub needs: Option<Role>,
    pub handler: fn(&Request) -> Answer,
}

const fn get(path: &'static str, needs: Option<Role>, handler: fn(&Request) -> Answer) -> Route {
    Route { method: "GET", path, needs, handler }
}

const fn post(path: &'static str, needs: Option<Role>, handler: fn(&Request) -> Answer) -> Route {
    Route { method: "POST", path, needs, handler }
}

const ANYONE: Option<Role> = None;
const GUEST: Option<Role> = Some(Role::Guest);
const ENGINEER: Option<Role> = Some(Role::Engineer);
const ADMINISTRATOR: Option<Role> = Some(Role::Administrator);

/// The one route whose body holds files.
pub const UPLOAD: &str = "/upload";

pub static ROUTES: &[Route] = &[
    get("/assets/{name}", ANYONE, assets::serve),
    get("/login", ANYONE, accounts::login_page),
    post("/login", ANYONE, accounts::log_in),
    get("/", GUEST, accounts::home),
    post("/logout", GUEST, accounts::log_out),
    get("/account", GUEST, accounts::account),
    post("/account/password", GUEST, accounts::change_password),
    get("/runs", GUEST, reports::runs),
    get("/run", GUEST, reports::run),
    get("/results", GUEST, reports::results),
    get("/history", GUEST, reports::history),
    get("/flaky", GUEST, reports::flaky),
    get("/compare", GUEST, reports::compare),
    get("/result", ENGINEER, reports::logs::result),
    get("/run/report", ENGINEER, reports::logs::report),
    get("/run/log", ENGINEER, reports::logs::download),
    post(UPLOAD, ENGINEER, reports::review::upload),
    post("/run/status", ENGINEER, reports::review::set_status),
    post("/comment", ENGINEER, reports::review::comment),
    post("/account/token", ENGINEER, accounts::new_token),
    get("/tests", ENGINEER, editor::files::list),
    post("/tests", ENGINEER, editor::files::add_test),
    get("/text", ENGINEER, editor::files::text),
    post("/text", ENGINEER, editor::files::save_text),
    get("/stamp", ENGINEER, editor::files::stamp),
    get("/edit", ENGINEER, editor::show),
    post("/edit", ENGINEER, editor::edit),
    get("/rules", ENGINEER, rules::show),
    post("/rules", ENGINEER, rules::save),
    get("/trace", ENGINEER, tracer::page::show),
    post("/trace", ENGINEER, tracer::page::command),
    get("/models", ENGINEER, models::show),
    post("/run/delete", ADMINISTRATOR, reports::review::delete_run),
    post("/comment/delete", ADMINISTRATOR, reports::review::delete_comment),
    get("/users", ADMINISTRATOR, accounts::users),
    post("/users", ADMINISTRATOR, accounts::manage),
];

/// The method and the path of each route.
pub fn routes() -> impl Iterator<Item = (&'static str, &'static str)> {
    ROUTES.iter().map(|route| (route.method, route.path))
}
