//! The tidegate operator: every replica serves admission, and the elected one runs the controller.

mod await_admission;
mod election;
mod flags;
mod health;

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use anyhow::{Context, Result};
use clap::Parser;
use kube::{Client, Config};
use prometheus::Registry;
use tidegate_webhook::Webhook;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::{error, info, level_filters::LevelFilter};
use tracing_subscriber::EnvFilter;

use crate::{
    election::Election,
    flags::{Command, Flags, LogFormat},
    health::Health,
};

// By default a thread for each of the node's cores, and each with memory of its own.
#[tokio::main(worker_threads = 2)]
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
    let client = connect().await?;
    match flags.command {
        None => operate(client, flags, stop).await,
        Some(Command::AwaitAdmission) => {
            let wait = await_admission::run(client, &flags.namespace, &flags.apis);
            stop.run_until_cancelled(wait).await.context("interrupted")?
        }
    }
}

async fn operate(client: Client, flags: &Flags, stop: CancellationToken) -> Result<()> {
    info!(version = env!("CARGO_PKG_VERSION"), apis = ?flags.apis, "starting");
    let registry = Registry::new();
    let health = Health::serve(flags.http_address, registry.clone()).await?;
    let election = Election::new(client.clone(), &flags.namespace, &flags.name, &registry)?;

    let starting = Webhook::start(client.clone(), flags.webhook(), &registry);
    let Some(webhook) = stop.run_until_cancelled(starting).await.transpose()? else {
        return Ok(());
    };
    let admission = tokio::spawn(serve_admission(webhook, stop.clone()));
    health.set_ready();
    info!(address = %flags.webhook_address, "serving admission");

    let controller =
        async { Ok(tidegate_controller::run(client, flags.controller(), &registry).await?) };
    let outcome = election.lead(controller, &stop).await;
    stop.cancel();
    admission.await??;
    outcome
}

/// A replica that serves no admission should not go on leading, so its end stops the rest.
async fn serve_admission(webhook: Webhook, stop: CancellationToken) -> Result<()> {
    let _stop_the_rest = stop.clone().drop_guard();
    webhook.serve(stop.cancelled()).await.context("the webhook failed")
}

async fn connect() -> Result<Client> {
    let mut config = Config::infer().await.context("cannot find a cluster")?;
    // A hidden retry could repeat a create, or stall a call for minutes.
    config.default_retry = false;
    Ok(Client::try_from(config)?)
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
