//! Accounts.

use rusqlite::Params;

use super::Store;
use crate::Role;
use crate::web::Outcome;

pub struct Account {
    pub name: String,
    pub role: Role,
    /// Its hash.
    pub password: String,
}

impl Store {
    fn accounts(&self, clause: &str, values: impl Params) -> Outcome<Vec<Account>> {
        self.rows(&format!("SELECT name, role, password FROM users {clause}"), values, |row| {
            let role = row.get::<_, String>(1)?.parse().unwrap_or(Role::Guest);
            Ok(Account { name: row.get(0)?, role, password: row.get(2)? })
        })
    }

    pub fn users(&self) -> Outcome<Vec<Account>> {
        self.accounts("ORDER BY name", [])
    }

    pub fn user(&self, name: &str) -> Outcome<Option<Account>> {
        Ok(self.accounts("WHERE name = ?", [name])?.pop())
    }

    pub fn user_with_token(&self, digest: &str) -> Outcome<Option<Account>> {
        Ok(self.accounts("WHERE token = ?", [digest])?.pop())
    }

    /// A new password also ends the upload token.
    pub fn put_user(&self, name: &str, role: Role, password: &str) -> Outcome {
        let statement = "INSERT INTO users (name, role, password) VALUES (?1, ?2, ?3)
            ON CONFLICT (name) DO UPDATE SET role = ?2, password = ?3, token = iif(password = ?3, token, NULL)";
        self.execute(statement, [name, role.name(), password]).map(drop)
    }

    pub fn set_token(&self, name: &str, digest: &str) -> Outcome {
        self.execute("UPDATE users SET token = ? WHERE name = ?", [digest, name]).map(drop)
    }

    pub fn remove_user(&self, name: &str) -> Outcome {
        self.execute("DELETE FROM users WHERE name = ?", [name]).map(drop)
    }
}
