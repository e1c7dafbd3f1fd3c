//! `ite tool`

use std::path::PathBuf;
use std::time::Duration;

use ite_core::Diagnostic;
use ite_runtime::access::TOKEN_VARIABLE;
use ite_tools::{browser, script};

use crate::{Answer, Outcome, terminal};

#[derive(clap::Args)]
#[command(
    after_help = "Every call needs the token in ITE_TOKEN. `ite run` makes one for a tool that it starts."
)]
pub struct Arguments {
    #[command(subcommand)]
    tool: Tool,
    /// Where to listen: HOST:PORT, unix:PATH, or a port on loopback
    #[arg(long, global = true, value_name = "ADDRESS", default_value = "127.0.0.1:50051")]
    listen: String,
    /// The certificate for TLS, which any address but loopback needs
    #[arg(long, global = true, value_name = "PEM", requires = "key")]
    cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, global = true, value_name = "PEM", requires = "cert")]
    key: Option<PathBuf>,
    /// Also demand a certificate from this authority of every client
    #[arg(long, global = true, value_name = "PEM", requires = "cert")]
    client_ca: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Tool {
    /// Run the scripts that tests send
    Script,
    /// Work a web browser
    Browser {
        /// ChromeDriver's program
        #[arg(long, value_name = "PROGRAM", default_value = "chromedriver")]
        driver: PathBuf,
        /// The browser's program [default: the one that the driver finds]
        #[arg(long, value_name = "PROGRAM")]
        browser: Option<PathBuf>,
        /// What `gotoURL` puts before an address that starts with `/`
        #[arg(long, value_name = "URL")]
        base: Option<String>,
        /// Open a window
        #[arg(long)]
        show: bool,
        /// How long a step waits for its control
        #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = duration)]
        wait: Duration,
    },
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    ite_core::time::parse_duration(text)
        .and_then(|nanos| nanos.try_into().ok())
        .map(Duration::from_nanos)
        .ok_or("expected a duration, such as 5s")
}

pub fn serve(Arguments { tool, listen, cert, key, client_ca }: Arguments) -> Outcome {
    if std::env::var(TOKEN_VARIABLE).unwrap_or_default().is_empty() {
        let error = Diagnostic::error(format!(
            "this tool does whatever it is sent, so it needs a token in {TOKEN_VARIABLE}"
        ));
        return Err(error
            .note("give the project the same text as the tool's `token` in ite.toml")
            .into());
    }
    let mut service = match tool {
        Tool::Script => script::service(),
        Tool::Browser { driver, browser, base, show, wait } => {
            browser::service(browser::Options { driver, browser, base, show, wait })
                .map_err(Diagnostic::error)?
        }
    };
    if let Some((cert, key)) = cert.zip(key) {
        service = service.tls(cert, key, client_ca);
    }
    let served = service
        .run_and_tell(&listen, |address| terminal::remark(&format!("listening at {address}")));
    served.map_err(|error| Diagnostic::error(format!("cannot listen at {listen}: {error}")))?;
    Ok(Answer::Yes)
}
