//! Measures the operator beside a bare client and Kubernetes' own controllers.

mod bare;
mod creation;
mod drains;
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
use tidegate_testbed::{built, connect};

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
    #[arg(default_values = ["creation", "rolling", "slices", "drains", "pulls", "scale"])]
    parts: Vec<Part>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Creation,
    Rolling,
    Slices,
    Drains,
    Pulls,
    Scale,
}

#[tokio::main]
async fn main() -> Result<()> {
    let flags = Flags::parse();
    for &part in &flags.parts {
        let lab = async || match &flags.kubeconfig {
            Some(kubeconfig) => Ok(Lab::external(connect(kubeconfig).await?)),
            None => Lab::local(Default::default()).await,
        };
        match part {
            Part::Creation => {
                lab().await?.run(async |lab| creation::compare(lab, flags.runs).await).await?;
                if flags.kubeconfig.is_none() {
                    creation::at_the_default_rate_limit().await?;
                }
            }
            Part::Rolling => {
                lab()
                    .await?
                    .run(async |lab| {
                        rolling::measure(lab, &flags.image, flags.runs.div_ceil(5)).await
                    })
                    .await?
            }
            Part::Slices | Part::Drains | Part::Pulls | Part::Scale
                if flags.kubeconfig.is_some() => {}
            Part::Slices => {
                slices::compare(&lab().await?, &flags.image, flags.runs.div_ceil(5)).await?
            }
            Part::Drains => {
                drains::measure(&lab().await?, &flags.image, flags.runs.div_ceil(5)).await?
            }
            Part::Pulls => pulls::compare(&lab().await?).await?,
            Part::Scale => {
                let size = built("tidegate")?.metadata()?.len();
                row("The binary", format!("{:.1} MiB", size as f64 / 1_048_576.0));
                scale::measure().await?;
            }
        }
    }
    Ok(())
}

fn row(what: impl AsRef<str>, figure: impl AsRef<str>) {
    println!("{:<62}{}", what.as_ref(), figure.as_ref());
}
