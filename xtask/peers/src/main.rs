//! `peers serve` is a tonic counter, and `peers loop ADDRESS TESTS` calls it with no test runner.
//! `peers generate OUT FILE…` makes tonic's clients, and `peers floor TRIPS` sends bytes to and fro.

use std::sync::atomic::{AtomicI32, Ordering};

use tonic::transport::server::{Server, TcpIncoming};
use tonic::{Request, Response, Status};

tonic::include_proto!("bench");

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[derive(Default)]
struct Counter(AtomicI32);

#[tonic::async_trait]
impl counter_server::Counter for Counter {
    async fn set(&self, count: Request<Count>) -> Result<Response<Nothing>, Status> {
        self.0.store(count.get_ref().value, Ordering::Relaxed);
        Ok(Response::new(Nothing {}))
    }

    async fn add(&self, count: Request<Count>) -> Result<Response<Nothing>, Status> {
        self.0.fetch_add(count.get_ref().value, Ordering::Relaxed);
        Ok(Response::new(Nothing {}))
    }

    async fn get(&self, _: Request<Nothing>) -> Result<Response<Count>, Status> {
        Ok(Response::new(Count { value: self.0.load(Ordering::Relaxed) }))
    }
}

async fn serve() -> Outcome {
    let incoming = TcpIncoming::bind("127.0.0.1:0".parse()?)?.with_nodelay(Some(true));
    println!("{}", incoming.local_addr()?);
    Ok(Server::builder()
        .serve_with_incoming(counter_server::CounterServer::new(Counter::default()), incoming)
        .await?)
}

async fn call(address: &str, tests: i32) -> Outcome {
    let mut counter = counter_client::CounterClient::connect(format!("http://{address}")).await?;
    for (test, step) in (1..=tests).flat_map(|test| (0..5).map(move |step| (test, step))) {
        match step {
            0 => counter.set(Count { value: test }).await?,
            _ => counter.add(Count { value: 1 }).await?,
        };
        if counter.get(Nothing {}).await?.into_inner().value != test + step {
            return Err("the count is wrong".into());
        }
    }
    Ok(())
}

fn floor(trips: usize) -> Outcome {
    use std::io::{Read, Write};
    let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    let (mut near, (far, _)) =
        (std::net::TcpStream::connect(listener.local_addr()?)?, listener.accept()?);
    std::thread::spawn(move || std::io::copy(&mut &far, &mut &far));
    Ok((0..trips)
        .try_for_each(|_| near.write_all(&[0; 64]).and_then(|()| near.read_exact(&mut [0; 64])))?)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["serve"] => serve().await,
        ["floor", trips] => floor(trips.parse()?),
        ["loop", address, tests] => call(address, tests.parse()?).await,
        ["generate", out, ref files @ ..] => Ok(tonic_prost_build::configure()
            .build_server(false)
            .out_dir(out)
            .compile_fds(protox::compile(files, ["."])?)?),
        _ => {
            Err("usage: peers serve | loop ADDRESS TESTS | floor TRIPS | generate OUT FILE…".into())
        }
    }
}
