//! Logging in, one's own account, and the administrator's list of users.

use askama::Template;
use axum::http::StatusCode;
use axum::response::IntoResponse;

use super::{OWNER, Role, digest, hash_password, new_secret, valid_name};
use crate::store::Account;
use crate::web::{Answer, Frame, Outcome, Problem, Request, page, redirect};

#[derive(Template)]
#[template(path = "login.html")]
struct Login<'a> {
    frame: Frame,
    message: &'a str,
    has_link: bool,
}

pub fn login_form(request: &Request, message: &str) -> Answer {
    let has_link = request.studio.gate.token.is_some();
    page(&Login { frame: request.frame("", "Log in"), message, has_link })
}

pub fn login_page(request: &Request) -> Answer {
    let gate = &request.studio.gate;
    match request.fields.find("token") {
        None => login_form(request, ""),
        Some(token) if gate.is_token(token) => {
            Ok((gate.start_session(OWNER, ""), redirect("/", &[])?).into_response())
        }
        Some(_) => Err(Problem::new(
            StatusCode::UNAUTHORIZED,
            "this link is not the one that the studio printed last",
        )),
    }
}

pub fn log_in(request: &Request) -> Answer {
    let (gate, fields) = (&request.studio.gate, &request.fields);
    let account =
        gate.attempts.verify(request, fields.get("name").trim(), fields.get("password"))?;
    let account = account.ok_or_else(|| {
        Problem::new(StatusCode::UNAUTHORIZED, "the name or the password is wrong")
    })?;
    Ok((gate.start_session(&account.name, &account.password), redirect("/", &[])?).into_response())
}

pub fn log_out(request: &Request) -> Answer {
    request.studio.gate.end_session(request);
    redirect("/login", &[])
}

pub fn home(request: &Request) -> Answer {
    redirect(if request.frame("", "").is_engineer() { "/tests" } else { "/runs" }, &[])
}

#[derive(Template)]
#[template(path = "account.html")]
struct AccountPage {
    frame: Frame,
    origin: String,
    /// An upload token that has just been made.
    token: Option<String>,
    has_changed: bool,
}

fn account_page(request: &Request, token: Option<String>) -> Answer {
    let (frame, origin) = (request.frame("account", "Account"), request.studio.gate.origin());
    page(&AccountPage {
        frame,
        origin,
        token,
        has_changed: request.fields.find("changed").is_some(),
    })
}

pub fn account(request: &Request) -> Answer {
    account_page(request, None)
}

fn own_account(request: &Request) -> Outcome<Account> {
    let account = request.studio.store.user(request.user_name())?;
    account.ok_or_else(|| Problem::invalid("the printed link has no account"))
}

pub fn change_password(request: &Request) -> Answer {
    let (gate, account) = (&request.studio.gate, own_account(request)?);
    let hash = hash_password(request.fields.get("password"))?;
    if gate.attempts.verify(request, &account.name, request.fields.get("old"))?.is_none() {
        return Err(Problem::invalid("the present password is wrong"));
    }
    request.studio.store.put_user(&account.name, account.role, &hash)?;
    Ok((gate.start_session(&account.name, &hash), redirect("/account", &[("changed", "")])?)
        .into_response())
}

pub fn new_token(request: &Request) -> Answer {
    let token = new_secret();
    request.studio.store.set_token(&own_account(request)?.name, &digest(&token))?;
    account_page(request, Some(token))
}

#[derive(Template)]
#[template(path = "users.html")]
struct Users {
    frame: Frame,
    users: Vec<Account>,
}

pub fn users(request: &Request) -> Answer {
    page(&Users { frame: request.frame("users", "Users"), users: request.studio.store.users()? })
}

pub fn manage(request: &Request) -> Answer {
    let (store, fields) = (&request.studio.store, &request.fields);
    let (name, password) = (valid_name(fields.get("name").trim())?, fields.get("password"));
    match (fields.get("do"), store.user(name)?) {
        ("add", None) => store.put_user(name, fields.parsed("role")?, &hash_password(password)?)?,
        ("add", Some(_)) => {
            return Err(Problem::conflict(format!("{name} has an account already")));
        }
        (_, None) => return Err(Problem::missing("user")),
        // So one administrator is always left.
        (_, Some(account)) if account.name == request.user_name() => {
            return Err(Problem::invalid("only another administrator can change your account"));
        }
        ("remove", Some(_)) => store.remove_user(name)?,
        (_, Some(account)) => {
            let hash =
                if password.is_empty() { account.password } else { hash_password(password)? };
            store.put_user(name, fields.parsed::<Role>("role")?, &hash)?;
        }
    }
    redirect("/users", &[])
}
