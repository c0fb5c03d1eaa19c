//! Stores an edit.

use anyhow::Result;
use kube::api::PostParams;
use serde_json::Value;

use crate::{
    cluster::{Cluster, MANAGER, explain, is_forbidden},
    flags::DryRun,
    managers::{Heir, give_up_fields},
    output::warn,
    workload::Target,
};

pub struct Edited {
    pub object: Value,
    /// The one that it goes back to.
    pub revision: Option<i64>,
    pub warnings: Vec<String>,
}

#[derive(PartialEq, Eq)]
pub enum Written {
    Yes,
    /// The workload has changed since it was read.
    TooLate,
}

pub async fn write(
    cluster: &Cluster,
    target: &Target,
    old: &Value,
    edited: &Edited,
    dry_run: DryRun,
) -> Result<Written> {
    if edited.object != *old {
        let params = PostParams { dry_run: dry_run.is_on, field_manager: Some(MANAGER.into()) };
        let object = serde_json::from_value(edited.object.clone())?;
        match cluster.api(&target.kind.resource()).replace(&target.name, &params, &object).await {
            Err(kube::Error::Api(status)) if status.is_conflict() => return Ok(Written::TooLate),
            Err(error) if dry_run.is_on && is_forbidden(&error) => {
                warn(format_args!("the server has not checked this: {}", explain(error)));
            }
            outcome => drop(outcome.map_err(explain)?),
        }
    }
    let heir = if edited.revision.is_some() { Heir::Applier } else { Heir::Nobody };
    // Also if nothing has changed, as an earlier command may have been interrupted here.
    if !dry_run.is_on
        && let Err(error) = give_up_fields(cluster, target, heir).await
    {
        warn(format_args!(
            "the next server-side apply may conflict with this edit, until another command on \
             {target} has succeeded: {error:#}"
        ));
    }
    Ok(Written::Yes)
}
