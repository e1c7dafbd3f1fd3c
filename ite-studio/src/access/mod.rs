//! Who a request is from: the owner with the printed token, or an account.

pub mod pages;
mod passwords;

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::http::{StatusCode, header};
use sha2::{Digest, Sha256};

pub use passwords::{hash_password, valid_name};

use crate::lock;
use crate::web::{Outcome, Problem, Request, Site};

const SESSION_TIME: Duration = Duration::from_hours(12);

/// The name of whoever has the printed link. No account can have it.
const OWNER: &str = "(owner)";

/// What a user may do. Each role includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Sees the summaries of runs.
    Guest,
    /// Also sees logs, edits and runs.
    Engineer,
    /// Also deletes runs, and manages users.
    Administrator,
}

impl Role {
    /// From the least to the most.
    pub const ALL: [Role; 3] = [Role::Guest, Role::Engineer, Role::Administrator];

    /// As `--role` spells it.
    pub fn name(self) -> &'static str {
        ["guest", "engineer", "administrator"][self as usize]
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Role {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Role, Self::Err> {
        let role = Role::ALL.into_iter().find(|role| role.name() == text);
        role.ok_or("expected guest, engineer or administrator")
    }
}

#[derive(Clone)]
pub struct User {
    pub name: String,
    pub role: Role,
    pub is_owner: bool,
}

struct Session {
    name: String,
    /// The password's hash at the login, so that a new password ends the session.
    password: String,
    started: Instant,
}

pub struct Gate {
    site: Site,
    /// Only a studio that no other machine can reach has one.
    token: Option<String>,
    /// By the digests of their cookies.
    sessions: Mutex<HashMap<String, Session>>,
    attempts: passwords::Attempts,
}

/// 244 random bits.
fn new_secret() -> String {
    [(); 2].map(|()| uuid::Uuid::new_v4().simple().to_string()).concat()
}

/// Secrets are stored and compared as digests, so that neither the database nor timing tells them.
fn digest(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

fn header_of(request: &Request, name: header::HeaderName) -> Option<&str> {
    request.headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

fn bearer(request: &Request) -> Option<&str> {
    let (scheme, token) = header_of(request, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

impl Gate {
    pub fn new(site: Site) -> Gate {
        let token = site.is_private.then(new_secret);
        Gate { site, token, sessions: Mutex::default(), attempts: Default::default() }
    }

    pub fn origin(&self) -> String {
        self.site.origin(&self.site.hosts[0])
    }

    pub fn link(&self) -> String {
        let query = self.token.as_ref().map(|token| format!("login?token={token}"));
        format!("{}/{}", self.origin(), query.unwrap_or_default())
    }

    fn is_token(&self, text: &str) -> bool {
        self.token.as_deref().is_some_and(|token| digest(token) == digest(text))
    }

    /// Browsers share cookies between the ports of a host.
    fn cookie_name(&self) -> String {
        format!("{}ite-{}", if self.site.is_secure { "__Host-" } else { "" }, self.site.port)
    }

    fn cookie<'a>(&self, request: &'a Request) -> Option<&'a str> {
        let (name, lines) = (self.cookie_name(), request.headers.get_all(header::COOKIE));
        let mut cookies = lines
            .into_iter()
            .filter_map(|line| line.to_str().ok())
            .flat_map(|line| line.split(';'));
        cookies.find_map(|cookie| cookie.trim().strip_prefix(&name)?.strip_prefix('='))
    }

    /// Refuses what another site has made a browser send, and what has gone around the proxy.
    pub fn check_source(&self, request: &Request, changes: bool) -> Outcome {
        let refuse = |message: &str| Err(Problem::new(StatusCode::FORBIDDEN, message));
        let host = header_of(request, header::HOST).unwrap_or("").to_ascii_lowercase();
        match header_of(request, header::ORIGIN) {
            _ if self.site.proxy.is_some_and(|proxy| proxy != request.peer) => {
                refuse("the studio only answers its proxy")
            }
            _ if !self.site.hosts.contains(&host) => {
                refuse("the `Host` header is not the studio's name, which `--url` sets")
            }
            Some(origin) if origin != self.site.origin(&host) => {
                refuse("the request is from another site")
            }
            None if changes && self.cookie(request).is_some() => {
                refuse("the request has no `Origin` header")
            }
            _ => Ok(()),
        }
    }

    /// An account is looked up each time, so that a change of it counts at once.
    pub fn identify(&self, request: &Request) -> Outcome<Option<User>> {
        let owner = || User { name: OWNER.to_owned(), role: Role::Administrator, is_owner: true };
        let store = &request.studio.store;
        if let Some(token) = bearer(request) {
            if self.is_token(token) {
                return Ok(Some(owner()));
            }
            // A token lies around in CI, so it can only upload.
            let account = store.user_with_token(&digest(token))?;
            return Ok(account.filter(|_| request.path == crate::routes::UPLOAD).map(Into::into));
        }
        let session = self.cookie(request).and_then(|cookie| {
            let sessions = lock(&self.sessions);
            let session = sessions.get(&digest(cookie)).filter(|own| own.is_alive())?;
            Some((session.name.clone(), session.password.clone()))
        });
        Ok(match session {
            None => None,
            Some((name, _)) if name == OWNER => Some(owner()),
            Some((name, password)) => {
                store.user(&name)?.filter(|account| account.password == password).map(Into::into)
            }
        })
    }

    /// Gives the header that sets the session's cookie.
    fn start_session(&self, name: &str, password: &str) -> [(header::HeaderName, String); 1] {
        let (secret, mut sessions) = (new_secret(), lock(&self.sessions));
        sessions.retain(|_, session| session.is_alive());
        let session = Session {
            name: name.to_owned(),
            password: password.to_owned(),
            started: Instant::now(),
        };
        sessions.insert(digest(&secret), session);
        let secure = if self.site.is_secure { "; Secure" } else { "" };
        let cookie =
            format!("{}={secret}; Path=/; HttpOnly; SameSite=Lax{secure}", self.cookie_name());
        [(header::SET_COOKIE, cookie)]
    }

    fn end_session(&self, request: &Request) {
        self.cookie(request).map(|cookie| lock(&self.sessions).remove(&digest(cookie)));
    }
}

impl Session {
    fn is_alive(&self) -> bool {
        self.name == OWNER || self.started.elapsed() < SESSION_TIME
    }
}

impl From<crate::store::Account> for User {
    fn from(account: crate::store::Account) -> User {
        User { name: account.name, role: account.role, is_owner: false }
    }
}
