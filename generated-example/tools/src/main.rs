//! The processes of the coffee example.

mod client;
mod machine;
mod page;
mod remote;
mod server;

use std::io;

use coffee_adapter::coffee;

fn main() -> io::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["server", listen] => server::run(listen),
        ["page", listen, server] => page::run(listen, server),
        ["machine", listen, server] => {
            coffee::machine::service(machine::MachineTool::connect(server)?).run(listen)
        }
        ["remote", listen, server] => {
            coffee::remote_control::service(remote::RemoteTool::connect(server)?).run(listen)
        }
        _ => {
            Err(io::Error::other("usage: server LISTEN | (page | machine | remote) LISTEN SERVER"))
        }
    }
}
