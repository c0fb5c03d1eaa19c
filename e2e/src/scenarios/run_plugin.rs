//! Runs `kubectl tidegate` in a scenario's namespace.

use std::path::Path;

use anyhow::{Result, ensure};
use tidegate_testbed::built;
use tokio::process::Command;

use crate::Stage;

/// The exit codes.
#[derive(Clone, Copy)]
pub enum Outcome {
    Fine = 0,
    Failed = 1,
    Error = 2,
}

pub struct Printed {
    code: Option<i32>,
    pub text: String,
}

impl Printed {
    pub fn exited(self, outcome: Outcome) -> Result<Self> {
        ensure!(
            self.code == Some(outcome as i32),
            "it exited with {:?}:\n{}",
            self.code,
            self.text
        );
        Ok(self)
    }

    pub fn mentions(&self, words: &[&str]) -> Result<()> {
        let missing = words.iter().find(|word| !self.text.contains(*word));
        missing.map_or(Ok(()), |word| anyhow::bail!("it does not mention {word:?}:\n{}", self.text))
    }
}

pub async fn plugin(stage: &Stage, args: &[&str]) -> Result<Printed> {
    plugin_at(&built("kubectl-tidegate")?, stage, args).await
}

/// The same, for another build of it.
pub async fn plugin_at(program: &Path, stage: &Stage, args: &[&str]) -> Result<Printed> {
    let mut command = Command::new(program);
    command
        .env_clear()
        // As behind a company's proxy, which the cluster is exempt from.
        .envs([("HTTPS_PROXY", "http://127.0.0.1:1"), ("NO_PROXY", "127.0.0.1")])
        .kill_on_drop(true)
        .arg("--kubeconfig")
        .arg(stage.cluster().kubectl.kubeconfig());
    let output = command.args(["-n", stage.namespace()]).args(args).output().await?;
    let text = String::from_utf8([output.stdout, output.stderr].concat())?;
    ensure!(!text.contains('\u{1b}'), "it wrote terminal codes into a pipe");
    Ok(Printed { code: output.status.code(), text })
}
