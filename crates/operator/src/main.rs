//! The tidegate operator: every replica serves admission, and the elected one runs the controller.

mod await_admission;
mod client;
mod election;
mod flags;
mod health;
mod prometheus_flags;
mod replica;
mod threads;

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use anyhow::{Context, Result};
use clap::Parser;
use kube::Config;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::{error, info, level_filters::LevelFilter};
use tracing_subscriber::EnvFilter;

use crate::flags::{Command, Flags, LogFormat};

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let flags = Flags::parse();
    start_logging(flags.log_format);
    match run(&flags).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(flags: &Flags) -> Result<()> {
    let stop = stop_on_signal()?;
    let config = find_cluster().await?;
    match flags.command {
        None => {
            let options = flags.controller();
            let controller = |client, registry| async move {
                Ok(tidegate_controller::serve(client, options, &registry).await?)
            };
            replica::run(config, flags, controller, stop).await
        }
        Some(Command::AwaitAdmission) => {
            let wait =
                await_admission::run(client::connect(config)?, &flags.namespace, &flags.apis);
            stop.run_until_cancelled(wait).await.context("interrupted")?
        }
    }
}

async fn find_cluster() -> Result<Config> {
    let mut config = Config::infer().await.context("cannot find a cluster")?;
    // A hidden retry could repeat a create, or stall a call for minutes.
    config.default_retry = false;
    Ok(config)
}

fn stop_on_signal() -> io::Result<CancellationToken> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signals, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signals.recv().await;
            info!("stopping");
            stop.cancel();
        });
    }
    Ok(stop)
}

fn start_logging(format: LogFormat) {
    let filter =
        EnvFilter::builder().with_default_directive(LevelFilter::INFO.into()).from_env_lossy();
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
    match format {
        LogFormat::Text => logs.with_ansi(io::stderr().is_terminal()).init(),
        LogFormat::Json => logs.json().flatten_event(true).init(),
    }
}
