//! A simulated telephone switch, and a call centre on top of it.

mod centre;
mod fault;
mod protocols;
mod switch;

use clap::Parser;

use fault::Fault;

ite_runtime::include_adapter!();

#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    part: Part,
    /// The fault to switch on
    #[arg(long, global = true, default_value = "none")]
    fault: Fault,
}

#[derive(clap::Subcommand)]
enum Part {
    /// Serve the phones, the events and the reset
    Switch { listen: String },
    /// Serve the call centre of the switch at an address
    Centre { listen: String, switch: String },
}

fn main() -> std::io::Result<()> {
    let Arguments { part, fault } = Arguments::parse();
    match part {
        Part::Switch { listen } => protocols::service(fault).run(&listen),
        Part::Centre { listen, switch } => centre::service(switch, fault)?.run(&listen),
    }
}
