//! `ite completions`, `ite man` and `ite schema`: the files that shells and editors want.

use std::path::PathBuf;

use clap::CommandFactory;
use ite_codegen::files;

use crate::{Answer, Command, Outcome, terminal};

#[derive(clap::Args)]
pub struct ManArguments {
    /// Write ite.1 and a page for each command here [default: print them as one page]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

fn print(text: &[u8]) -> Outcome {
    terminal::print(&String::from_utf8_lossy(text))?;
    Ok(Answer::Yes)
}

pub fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "ite", &mut script);
    print(&script)
}

pub fn man(arguments: &ManArguments) -> Outcome {
    let mut ite = Command::command().disable_help_subcommand(true);
    ite.build();
    let mut whole = Vec::new();
    for command in std::iter::once(&ite).chain(ite.get_subcommands()) {
        let page = clap_mangen::Man::new(command.clone());
        if let Some(folder) = &arguments.out {
            files::write_with(&folder.join(page.get_filename()), &|out| page.render(out))?;
            continue;
        }
        let mut text = Vec::new();
        page.render(&mut text)
            .map_err(|error| files::io_error("write", "the page".as_ref(), &error))?;
        let text = String::from_utf8_lossy(&text);
        // A command's page becomes a section.
        match text.split_once(".SH NAME\n").filter(|_| !whole.is_empty()) {
            Some((_, rest)) => whole.extend(
                format!(".SH \"ite {}\"\n{}", command.get_name(), rest.replace("\n.SH ", "\n.SS "))
                    .bytes(),
            ),
            None => whole.extend(text.bytes()),
        }
    }
    print(&whole)
}

pub fn schema() -> Outcome {
    print(include_bytes!("../ite.schema.json"))
}
