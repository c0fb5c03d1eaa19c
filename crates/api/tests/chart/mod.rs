//! The CRDs as chart templates.

use std::error::Error;

use kube::CustomResourceExt;
use serde_json::{Value, json};
use tidegate_api::{
    disaggregated_set::RoleScaler, kinds, own_group, rollout_policy, worker_set::WorkerSet,
};

/// Each template's file name and text.
pub fn templates() -> Result<Vec<(String, String)>, Box<dyn Error>> {
    let companions = [
        (kinds::LEADER_WORKER_SET.chart_key, json!(WorkerSet::crd())),
        (kinds::DISAGGREGATED_SET.chart_key, json!(RoleScaler::crd())),
        (rollout_policy::CHART_KEY, rollout_policy::definition()),
    ];
    let all = kinds::ALL.iter().map(|kind| (kind.chart_key, kind.definition())).chain(companions);
    all.map(|(switch, crd)| template(switch, crd)).collect()
}

fn template(switch: &str, mut crd: Value) -> Result<(String, String), Box<dyn Error>> {
    // Deleting a CRD deletes every workload. Argo CD prunes what Helm would keep.
    crd["metadata"]["annotations"] = json!({
        "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
        "helm.sh/resource-policy": "keep",
    });
    let plural = crd["spec"]["names"]["plural"].as_str().ok_or("a CRD has a plural")?;
    let prefix = if crd["spec"]["group"] == own_group::NAME { "tidegate-" } else { "" };
    let yaml = serde_saphyr::to_string(&crd)?;
    let text = format!(
        "{{{{- /* Generated from crates/api by `make crds`. */ -}}}}\n\
         {{{{- if .Values.apis.{switch} }}}}\n{yaml}{{{{- end }}}}\n"
    );
    Ok((format!("{prefix}{plural}.yaml"), text))
}
