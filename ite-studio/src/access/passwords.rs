//! Names and passwords, and the limit on guessing them.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use axum::http::StatusCode;
use tokio::sync::Semaphore;

use crate::lock;
use crate::store::Account;
use crate::web::{Outcome, Problem, Request};

const PASSWORD_LENGTH: std::ops::RangeInclusive<usize> = 8..=256;
const MAX_NAME: usize = 64;

/// So many wrong passwords for one name from one address, in so long.
const MAX_FAILURES: (u32, Duration) = (10, Duration::from_mins(5));

/// Each check takes 19 MiB.
static CHECKS: Semaphore = Semaphore::const_new(8);

pub fn valid_name(name: &str) -> Outcome<&str> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-@".contains(c));
    (is_plain && (1..=MAX_NAME).contains(&name.len())).then_some(name).ok_or_else(|| {
        Problem::invalid(format!(
            "a name has 1 to {MAX_NAME} of A-Z, a-z, 0-9, `.`, `_`, `-` and `@`"
        ))
    })
}

pub fn hash_password(password: &str) -> Outcome<String> {
    if !PASSWORD_LENGTH.contains(&password.chars().count()) {
        let (least, most) = PASSWORD_LENGTH.into_inner();
        return Err(Problem::invalid(format!("a password has {least} to {most} characters")));
    }
    Ok(Argon2::default().hash_password(password.as_bytes()).map_err(Problem::internal)?.to_string())
}

#[derive(Default)]
pub struct Attempts(Mutex<HashMap<(IpAddr, String), (u32, Instant)>>);

impl Attempts {
    /// The account with this name, if it has this password.
    pub fn verify(
        &self,
        request: &Request,
        name: &str,
        password: &str,
    ) -> Outcome<Option<Account>> {
        let busy = |message| Problem::new(StatusCode::TOO_MANY_REQUESTS, message);
        let _permit =
            CHECKS.try_acquire().map_err(|_| busy("too many logins at once: try again"))?;
        let key = (
            request.peer,
            name.chars().take(MAX_NAME + 1).collect::<String>().to_ascii_lowercase(),
        );
        {
            let mut attempts = lock(&self.0);
            attempts.retain(|_, (_, first)| first.elapsed() < MAX_FAILURES.1);
            let (count, _) = attempts.entry(key.clone()).or_insert((0, Instant::now()));
            if *count >= MAX_FAILURES.0 {
                return Err(busy("too many wrong passwords: wait five minutes"));
            }
            *count += 1;
        }
        // An unknown name takes as long as a known one.
        static NOBODY: LazyLock<String> =
            LazyLock::new(|| hash_password(&super::new_secret()).unwrap_or_default());
        let account = request.studio.store.user(name)?;
        let hash =
            PasswordHash::new(account.as_ref().map_or(&*NOBODY, |account| &account.password));
        if !hash
            .is_ok_and(|hash| Argon2::default().verify_password(password.as_bytes(), &hash).is_ok())
        {
            return Ok(None);
        }
        lock(&self.0).remove(&key);
        Ok(account)
    }
}
