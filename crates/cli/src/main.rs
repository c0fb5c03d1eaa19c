//! `kubectl tidegate`: previews, follows and steers rollouts.

mod args;
mod cluster;
mod completion;
mod flags;
mod hand_back;
mod history;
mod holds;
mod lint;
mod managers;
mod manifest;
mod outcome;
mod output;
mod plan;
mod policy;
mod status;
mod steer;
mod takeover;
mod transfer;
mod version;
mod workload;

use std::{io, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, Parser};

use crate::{
    args::{Args, Command},
    cluster::Cluster,
    outcome::Outcome,
    output::say,
};

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(Args::parse()).await {
        Ok(outcome) => ExitCode::from(outcome as u8),
        Err(error) => {
            let is_broken_pipe = error
                .downcast_ref::<io::Error>()
                .is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe);
            if !is_broken_pipe {
                say(format_args!("error: {error:#}"));
            }
            ExitCode::from(Outcome::Incomplete as u8)
        }
    }
}

async fn run(Args { connection, output, command }: Args) -> Result<Outcome> {
    let connect = || Cluster::connect(&connection);
    match command {
        Command::Plan(args) => plan::run(&args, &connection, output).await,
        Command::Lint(files) => lint::run(&files, output),
        Command::Status(args) => status::run(&args, &connection, output).await,
        Command::History(args) => history::run(&args, &connect().await?, output).await,
        Command::Takeover(args) => takeover::run(&args, &connection, output).await,
        Command::Adopt(args) => transfer::adopt(&args, &connect().await?, output).await,
        Command::HandBack(args) => hand_back::run(&args, &connect().await?, output).await,
        Command::Completion { shell } => {
            completion::print_script(Args::command(), shell).map(|()| Outcome::Fine)
        }
        Command::Complete { words } => {
            completion::complete(Args::command(), &words).await.map(|()| Outcome::Fine)
        }
        Command::Version(args) => version::run(&args, &connection, output).await,
        Command::Steer(command) => steer::run(command, &connection, output).await,
    }
}
