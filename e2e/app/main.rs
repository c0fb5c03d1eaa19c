//! The workload that scenarios run on kind. `e2e/load-images` compiles it with plain `rustc`.
//!
//!     app               serve on port 8080, as the image's tag says
//!     app await-leader  the same, but turn ready only after $LWS_LEADER_ADDRESS has answered
//!     app init          end once started up, as an init container
//!     app idle          do nothing, as a second container
//!     app call ADDRESS  call a Service, and print how that goes
//!     app call ONE TWO  the same for two Services, which must both answer from one revision
//!
//! As process 1 without a handler it never sees SIGTERM, so it serves until the pod's grace period
//! ends. That is its shutdown delay.

#[path = "../../crates/testbed/src/kubelet/behaviour.rs"]
mod behaviour;

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream, ToSocketAddrs};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, process, thread};

use behaviour::{Behaviour, CRASH_EXIT_CODE, LIFE_OF_A_FLAPPING_ONE};

const PORT: u16 = 8080;
const TIMEOUT: Duration = Duration::from_secs(10);
const CALL_INTERVAL: Duration = Duration::from_millis(50);
const MAX_CALLS: u32 = 12_000;
const MAX_PICKS: u32 = 100;

static READY: AtomicBool = AtomicBool::new(false);

fn main() -> io::Result<()> {
    let args: Vec<String> = env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => serve(None),
        ["await-leader"] => serve(Some(env::var("LWS_LEADER_ADDRESS").map_err(io::Error::other)?)),
        ["init"] => {
            start_up();
            Ok(())
        }
        ["idle"] => loop {
            thread::park();
        },
        ["call", ref addresses @ ..] => call(addresses),
        _ => Err(io::Error::other("usage: app [await-leader | init | idle | call ADDRESS...]")),
    }
}

/// Returns only if the tag stands for an image that turns ready.
fn start_up() {
    let behaviour = Behaviour::of(&env::var("APP_IMAGE").unwrap_or_default());
    thread::sleep(behaviour.startup().unwrap_or(Duration::MAX));
    if behaviour == Behaviour::Crashing {
        process::exit(CRASH_EXIT_CODE);
    }
    if behaviour == Behaviour::Flapping {
        thread::spawn(|| {
            thread::sleep(LIFE_OF_A_FLAPPING_ONE);
            process::exit(CRASH_EXIT_CODE);
        });
    }
}

fn serve(leader: Option<String>) -> io::Result<()> {
    let listener = TcpListener::bind(("0.0.0.0", PORT))?;
    thread::spawn(move || {
        start_up();
        if let Some(leader) = leader {
            match first_answer(&format!("{leader}:{PORT}"), "/alive") {
                Ok(()) => println!("reached {leader}"),
                Err(error) => return println!("gave up on {leader}: {error}"),
            }
        }
        READY.store(true, Ordering::Relaxed);
    });
    for stream in listener.incoming().flatten() {
        thread::spawn(move || answer(&stream));
    }
    Ok(())
}

/// `/alive` always succeeds; every other path does once the app is ready.
fn answer(mut stream: &TcpStream) -> io::Result<()> {
    stream.set_read_timeout(Some(TIMEOUT))?;
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let asks_if_alive = head.first().is_some_and(|line| line.starts_with("GET /alive "));
    let fine = asks_if_alive || READY.load(Ordering::Relaxed);
    let status = if fine { "200 OK" } else { "503 Service Unavailable" };
    let revision = env::var("DISAGGREGATEDSET_REVISION").unwrap_or_default();
    stream.write_all(format!("HTTP/1.0 {status}\r\n\r\n{revision}").as_bytes())
}

/// Counts from the first answer, since a new Service takes a moment to reach this node.
fn call(addresses: &[&str]) -> io::Result<()> {
    addresses.iter().try_for_each(|address| first_answer(address, "/"))?;
    for number in 1..=MAX_CALLS {
        match get_from_one_revision(addresses) {
            Ok(()) => println!("ok"),
            Err(error) => println!("request {number} failed: {error}"),
        }
        thread::sleep(CALL_INTERVAL);
    }
    Ok(())
}

/// A Service picks a pod at random, so it asks until one revision has answered behind each.
fn get_from_one_revision(addresses: &[&str]) -> io::Result<()> {
    let mut seen = vec![BTreeSet::new(); addresses.len()];
    for _ in 0..MAX_PICKS {
        for (address, revisions) in addresses.iter().zip(&mut seen) {
            revisions.insert(get(address, "/")?);
        }
        if seen.iter().flatten().any(|revision| seen.iter().all(|own| own.contains(revision))) {
            return Ok(());
        }
    }
    Err(io::Error::other(format!("no revision is behind every Service: {seen:?}")))
}

fn first_answer(address: &str, path: &str) -> io::Result<()> {
    for _ in 0..600 {
        if get(address, path).is_ok() {
            return Ok(());
        }
        thread::sleep(Duration::from_millis(500));
    }
    get(address, path).map(drop)
}

/// Returns the body.
fn get(address: &str, path: &str) -> io::Result<String> {
    let address = address.to_socket_addrs()?.next().ok_or(io::ErrorKind::NotFound)?;
    let mut stream = TcpStream::connect_timeout(&address, TIMEOUT)?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())?;
    let mut response = String::new();
    stream.read_to_string(&mut response)?;
    match response.lines().next() {
        Some("HTTP/1.0 200 OK") => Ok(response.lines().last().unwrap_or_default().into()),
        other => Err(io::Error::other(format!("answered {other:?}"))),
    }
}
