//! Measures the operator beside a bare client and Kubernetes' own controllers.

mod bare;
mod creation;
mod drains;
mod fleet;
mod lab;
mod loads;
mod pulls;
mod rolling;
mod scale;
mod slices;
mod statistics;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use tidegate_testbed::{Operator, connect};

use crate::lab::Lab;

#[derive(Parser)]
#[command(about = "Measures tidegate on a local control plane")]
struct Flags {
    /// Measure whichever operator serves these APIs in that cluster. It gets up to 1,600 pods at a time
    #[arg(long)]
    kubeconfig: Option<PathBuf>,
    /// The image for the rollout. It should turn ready after 4 s
    #[arg(long, default_value = "localhost/app:slow")]
    image: String,
    /// How many runs each figure is taken from. Rollouts vary less, and get a fifth as many
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// The parts to run. With --kubeconfig, all but creation and rolling are left out
    #[arg(default_values = ["creation", "builtin", "rolling", "slices", "drains", "pulls", "idle", "scale", "templates", "fleet"])]
    parts: Vec<Part>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Creation,
    /// Creation by a Deployment and by a StatefulSet, for comparison
    Builtin,
    Rolling,
    Slices,
    Drains,
    Pulls,
    Idle,
    Scale,
    Templates,
    Fleet,
}

#[tokio::main]
async fn main() -> Result<()> {
    let flags = Flags::parse();
    let few = flags.runs.div_ceil(5);
    let any_operator = async || match &flags.kubeconfig {
        Some(kubeconfig) => Ok(Lab::external(connect(kubeconfig).await?)),
        None => Lab::with_default_values().await,
    };
    let everything_on = || Lab::local(Default::default());
    for &part in &flags.parts {
        match part {
            Part::Creation => {
                let compare = async |lab: &Lab| creation::compare(lab, flags.runs).await;
                any_operator().await?.run(compare).await?;
            }
            Part::Rolling => {
                let measure = async |lab: &Lab| rolling::measure(lab, &flags.image, few).await;
                any_operator().await?.run(measure).await?;
            }
            _ if flags.kubeconfig.is_some() => {}
            Part::Builtin => creation::by_kubernetes(flags.runs).await?,
            Part::Slices => slices::compare(&everything_on().await?, &flags.image, few).await?,
            Part::Drains => drains::measure(&everything_on().await?, &flags.image, few).await?,
            Part::Pulls => pulls::compare(&everything_on().await?).await?,
            Part::Idle => scale::idle_and_among_strangers(&everything_on().await?).await?,
            Part::Scale => scale::measure().await?,
            Part::Templates => scale::with_large_templates().await?,
            Part::Fleet => fleet::compare().await?,
        }
    }
    Ok(())
}

fn row(what: impl AsRef<str>, figure: impl AsRef<str>) {
    println!("{:<62}{}", what.as_ref(), figure.as_ref());
}

fn memory(operator: &Operator) -> Result<String> {
    let memory = operator.memory()?;
    let mebibytes = |kibibytes| kibibytes as f64 / 1024.0;
    Ok(format!("{:.1} MiB, at most {:.1}", mebibytes(memory.now), mebibytes(memory.peak)))
}
