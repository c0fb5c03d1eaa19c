use kube::core::ObjectMeta;
use serde_json::Value;

use super::{FullSpec, GroupTemplate, Identity, SubGroupPolicyType, keys};
use crate::{
    Amount, Count, Findings,
    extensions::{Extensions, PROGRESS_DEADLINE_SECONDS, annotation_path},
    kinds::{self, KindInfo, Spec},
    names,
    status::check_progress_deadline,
    template::{Template, check_claims},
};

pub(super) const TEMPLATE: &str = "spec.leaderWorkerTemplate";
const ROLLING: &str = "spec.rolloutStrategy.rollingUpdateConfiguration";
const MAX_REPLICAS: u32 = 1_000_000;
const MAX_TPU_GROUP: u32 = 4096;

impl Spec for FullSpec {
    const KIND: &'static KindInfo = &kinds::LEADER_WORKER_SET;

    fn check(&self, metadata: &ObjectMeta, findings: &mut Findings) {
        let name = metadata.name.as_deref().unwrap_or_default();
        if !names::is_dns_label(name) || name.starts_with(|c: char| c.is_ascii_digit()) {
            let message = "names a Service: use at most 63 lower-case letters, digits and '-', \
                           starting with a letter";
            findings.refuse("metadata.name", message);
        }
        let size = self.leader_worker_template.size.get();
        match Count::MAX.get().checked_div(size).map(|most| most.min(MAX_REPLICAS)) {
            None => findings
                .refuse(format!("{TEMPLATE}.size"), "must be at least 1: it counts the leader"),
            Some(most) if self.replicas.get() > most => {
                findings
                    .refuse("spec.replicas", format!("must be at most {most} with size {size}"));
            }
            Some(_) => check_subgroups(&self.leader_worker_template, findings),
        }
        if size > MAX_TPU_GROUP && self.leader_worker_template.requests_tpus() {
            let message = format!(
                "must be at most {MAX_TPU_GROUP} with TPUs, as a variable lists every host"
            );
            findings.refuse(format!("{TEMPLATE}.size"), message);
        }
        self.check_topology(metadata, findings);
        self.check_policies(metadata, findings);
    }

    fn check_edit(&self, old: Option<&Self>, metadata: &ObjectMeta, findings: &mut Findings) {
        self.check_budgets(findings);
        self.check_policy_edits(old, metadata, findings);
        self.check_hostnames(metadata.name.as_deref().unwrap_or_default(), findings);
        self.claim_templates()
            .iter()
            .for_each(|(path, claims)| check_claims(path, claims, findings));
        if let Ok(extensions) = Extensions::of(Self::KIND, metadata) {
            let path = annotation_path(PROGRESS_DEADLINE_SECONDS);
            let deadline = extensions.progress_deadline_seconds;
            check_progress_deadline(&path, deadline, extensions.min_ready_seconds, findings);
        }
        let subgroup_size =
            |spec: &Self| spec.leader_worker_template.sub_group_policy.map(|p| p.sub_group_size);
        // Upstream could store a size of 0, which only an edit can mend.
        if old
            .map(subgroup_size)
            .is_some_and(|old| old != subgroup_size(self) && old != Some(Count::ZERO))
        {
            let message = "cannot be added, removed or resized: make a new LeaderWorkerSet";
            findings.refuse(format!("{TEMPLATE}.subGroupPolicy"), message);
        }
    }

    fn pod_templates(&self) -> Vec<(String, Value)> {
        let template = &self.leader_worker_template;
        let entry = |field, pod: &Template| {
            let pod = pod.with_claims(&template.volume_claim_templates, "0");
            (format!("{TEMPLATE}.{field}"), pod.to_value())
        };
        let leader = template.leader_template.as_ref().map(|pod| entry("leaderTemplate", pod));
        leader.into_iter().chain([entry("workerTemplate", &template.worker_template)]).collect()
    }

    fn claim_templates(&self) -> Vec<(String, Vec<Template>)> {
        let claims = &self.leader_worker_template.volume_claim_templates;
        vec![(format!("{TEMPLATE}.volumeClaimTemplates"), claims.clone())]
    }
}

impl FullSpec {
    fn check_budgets(&self, findings: &mut Findings) {
        let rolling = self.rollout_strategy.rolling_update_configuration;
        let budgets =
            [("maxUnavailable", rolling.max_unavailable), ("maxSurge", rolling.max_surge)];
        for (field, amount) in
            budgets.into_iter().filter(|(_, amount)| amount.exceeds_100_percent())
        {
            findings.refuse(
                format!("{ROLLING}.{field}"),
                format!("must be at most 100%, not {amount}"),
            );
        }
        let replicas = self.replicas.get();
        let none_may_be_down = match rolling.max_unavailable {
            Amount::Count(count) => count == 0,
            Amount::Percent(percent) => percent.saturating_mul(replicas) < 100,
        };
        if replicas > 0 && none_may_be_down && rolling.max_surge.is_zero() {
            let message = format!(
                "{} of {replicas} is 0, and so is maxSurge: raise one, or no group could be replaced",
                rolling.max_unavailable
            );
            findings.refuse(format!("{ROLLING}.maxUnavailable"), message);
        }
        let surges_by_percent = matches!(rolling.max_surge, Amount::Percent(1..));
        if surges_by_percent && self.leader_worker_template.is_under_kueue() {
            findings.warnings.push(format!(
                "{ROLLING}.maxSurge: Kueue gives no quota to a percentage, so this rolls without \
                 surge, and not at all where maxUnavailable rounds down to 0; a number would surge"
            ));
        }
    }

    fn check_hostnames(&self, name: &str, findings: &mut Findings) {
        let replicas = self.replicas.get();
        let surge = match self.rollout_strategy.rolling_update_configuration.max_surge {
            Amount::Count(count) => count.min(replicas),
            Amount::Percent(percent) => replicas.saturating_mul(percent).div_ceil(100),
        };
        let last_group = match self.identity() {
            Identity::Ordinal => replicas.saturating_add(surge).saturating_sub(1).to_string(),
            Identity::Hash => "1a2b3c4d".into(),
        };
        let suffix = match self.leader_worker_template.size.get() {
            0 | 1 => format!("-{last_group}"),
            size => format!("-{last_group}-{}", size - 1),
        };
        let limit = names::MAX_LABEL_LENGTH - suffix.len();
        if name.len() > limit {
            let message = format!(
                "has {} characters, and the limit is {limit}: the last pod's hostname adds \
                 {suffix:?}, and a hostname has at most 63",
                name.len()
            );
            findings.refuse("metadata.name", message);
        }
    }

    fn check_topology(&self, metadata: &ObjectMeta, findings: &mut Findings) {
        let annotation = |key| metadata.annotations.as_ref().and_then(|all| all.get(key));
        for key in keys::TOPOLOGY {
            if annotation(key).is_some_and(|label| !label.is_empty() && !names::is_label_key(label))
            {
                let message = "must be the key of a node label, such as kubernetes.io/hostname";
                findings.refuse(annotation_path(key), message);
            }
        }
        let key = keys::SUBGROUP_EXCLUSIVE_TOPOLOGY;
        if annotation(key).is_some() && self.leader_worker_template.sub_group_policy.is_none() {
            findings.refuse(annotation_path(key), format!("needs {TEMPLATE}.subGroupPolicy"));
        }
    }
}

fn check_subgroups(template: &GroupTemplate, findings: &mut Findings) {
    let Some(policy) = template.sub_group_policy else { return };
    let (size, subgroup) = (template.size.get(), policy.sub_group_size.get());
    let workers = size.saturating_sub(1);
    let excludes_leader = policy.sub_group_policy_type == SubGroupPolicyType::LeaderExcluded;
    let path = format!("{TEMPLATE}.subGroupPolicy.subGroupSize");
    if !(1..=size).contains(&subgroup) {
        findings
            .refuse(path, format!("must be from 1 to the group's size, {size}, not {subgroup}"));
    } else if excludes_leader && workers % subgroup != 0 {
        findings.refuse(path, format!("must divide the {workers} workers under LeaderExcluded"));
    } else if workers % subgroup != 0 && size % subgroup != 0 {
        findings
            .refuse(path, format!("must divide the group's {size} pods or its {workers} workers"));
    }
    if excludes_leader && template.leader_requests_tpus() {
        let message = "a leader that requests TPUs needs a subgroup: use LeaderWorker, or a \
                       leaderTemplate without TPUs";
        findings.refuse(format!("{TEMPLATE}.subGroupPolicy.subGroupPolicyType"), message);
    }
}
