//! `ite studio`

use std::io::IsTerminal;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use ite_core::Diagnostic;
use ite_studio::{Address, Options, Role};

use crate::{Answer, Outcome, terminal};

#[derive(clap::Args)]
pub struct Arguments {
    /// The project [default: the current folder]
    #[arg(value_name = "PATH")]
    path: Option<PathBuf>,
    /// Any address but loopback needs accounts and TLS; port 0 takes a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// The address that users type, such as https://studio.example.com
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    /// The studio's certificate, as PEM
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// The certificate's key, as PEM
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// Serve only this proxy, which ends TLS
    #[arg(long, value_name = "IP")]
    proxy: Option<IpAddr>,
    /// Run tests with the tools of this profile in ite.toml
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Keep the database and the logs here [default: the project's .ite-studio]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Make an account or set its password, which is asked for or read from standard input, and exit
    #[arg(long, value_name = "NAME", requires = "role")]
    add_user: Option<String>,
    /// guest, engineer or administrator
    #[arg(long, value_name = "ROLE", requires = "add_user")]
    role: Option<Role>,
}

fn password() -> std::io::Result<String> {
    if !std::io::stdin().is_terminal() {
        return std::io::stdin().lines().next().unwrap_or(Ok(String::new()));
    }
    let first = rpassword::prompt_password("Password: ")?;
    match rpassword::prompt_password("Once more: ")? == first {
        true => Ok(first),
        false => Err(std::io::Error::other("the two differ")),
    }
}

pub fn studio(arguments: Arguments) -> Outcome {
    let Arguments { path, listen, url, cert, key, proxy, profile, data, add_user, role } =
        arguments;
    let mut project = ite_driver::open(path.as_slice(), profile.as_deref())?;
    let root = project.settings.root.clone();
    let data = data.unwrap_or_else(|| root.join(ite_studio::DATA_FOLDER));
    if let Some((name, role)) = add_user.zip(role) {
        let password = password()
            .map_err(|error| Diagnostic::error(format!("cannot read the password: {error}")))?;
        ite_studio::add_user(&data, &name, role, &password)?;
        terminal::print(&format!("{name} has the role {role}\n"))?;
        return Ok(Answer::Yes);
    }
    // This asks the tools of a project that has no IDL. Reports can be read even if it fails.
    if let Err(refusal) = ite_driver::load(&mut project) {
        terminal::diagnose(
            &refusal.diagnostics.into_iter().map(Diagnostic::into_warning).collect::<Vec<_>>(),
        );
    }
    let address = Address { listen, url, identity: cert.zip(key).map(Into::into), proxy };
    ite_studio::serve(Options { root, profile, data, address }, |link| {
        drop(terminal::print(&format!("{link}\n")))
    })?;
    Ok(Answer::Yes)
}
