//! The rules for the settings that upstream added in 1.0.

use kube::core::ObjectMeta;
use serde_json::{Value, json};

use super::{
    FullSpec, Identity, PlacementType, ReplacementPolicy, RestartPolicy, StartupPolicy, keys,
    policies::Level, topology, validate::TEMPLATE,
};
use crate::{Count, Findings, StringMap, extensions::annotation_path, names, template::Template};

impl FullSpec {
    pub(super) fn check_policies(&self, metadata: &ObjectMeta, findings: &mut Findings) {
        let annotations = &metadata.annotations.clone().unwrap_or_default();
        self.check_identity(findings);
        self.check_restarts(findings);
        for level in self.placement_policy.iter().flat_map(|policy| policy.levels()) {
            self.check_placement(&level, annotations, findings);
        }
        if let Some(scheduling) = &self.scheduling {
            self.check_gang(&scheduling.to_value(), annotations, findings);
        }
    }

    pub(super) fn check_policy_edits(
        &self,
        old: Option<&Self>,
        metadata: &ObjectMeta,
        findings: &mut Findings,
    ) {
        let advice = "cannot be changed: make a new LeaderWorkerSet";
        if old.is_some_and(|old| old.identity() != self.identity()) {
            findings.refuse("spec.groupIdentity", advice);
        }
        if old.is_some_and(|old| old.scheduling.is_some() != self.scheduling.is_some()) {
            findings.refuse("spec.scheduling", advice);
        }
        let mut annotations = metadata.annotations.iter().flatten();
        if annotations.any(|(key, value)| key == keys::AUTO_COMPUTE_DOMAIN && value == "enabled") {
            let path = annotation_path(keys::AUTO_COMPUTE_DOMAIN);
            let message = "is not implemented: make the ComputeDomains yourself";
            // One that is stored with it goes on running.
            match old {
                None => findings.refuse(path, message),
                Some(_) => findings.warnings.push(format!("{path}: {message}")),
            }
        }
    }

    fn check_identity(&self, findings: &mut Findings) {
        if self.identity() != Identity::Hash {
            if self.group_replacement_policy == Some(ReplacementPolicy::Immediate) {
                let message = "can be Immediate only with groupIdentity Hash, as an ordinal group \
                               needs the name of the one that it replaces";
                findings.refuse("spec.groupReplacementPolicy", message);
            }
            return;
        }
        let template = &self.leader_worker_template;
        let leader = if template.leader_template.is_some() { "leader" } else { "worker" };
        let conflicts = [
            (
                !template.volume_claim_templates.is_empty(),
                format!("{TEMPLATE}.volumeClaimTemplates"),
                "no group would find its predecessor's claims",
            ),
            (
                self.rollout_strategy.rolling_update_configuration.partition != Count::ZERO,
                "spec.rolloutStrategy.rollingUpdateConfiguration.partition".into(),
                "the groups have no order",
            ),
            (
                template.leader().spec()["hostname"].as_str().is_some_and(|name| !name.is_empty()),
                format!("{TEMPLATE}.{leader}Template.spec.hostname"),
                "each leader gets a hostname of its own",
            ),
        ];
        for (_, path, why) in conflicts.into_iter().filter(|(is_set, ..)| *is_set) {
            findings.refuse(path, format!("must be left out with groupIdentity Hash, as {why}"));
        }
        if template.is_under_kueue() {
            let message = "must be Ordinal under Kueue, which gives quota by a group's index";
            findings.refuse("spec.groupIdentity", message);
        }
    }

    fn check_restarts(&self, findings: &mut Findings) {
        let template = &self.leader_worker_template;
        let fields = [
            ("maxGroupRestarts", template.max_group_restarts.is_some()),
            ("restartBackoff", template.restart_backoff.is_some()),
        ];
        for (field, is_set) in fields {
            if is_set && template.restart_policy == RestartPolicy::None {
                let message = "needs a restartPolicy that recreates the group, not None";
                findings.refuse(format!("{TEMPLATE}.{field}"), message);
            }
        }
        if let Some(backoff) = template.restart_backoff
            && !(Count::ONE..=backoff.cap_seconds).contains(&backoff.base_seconds)
        {
            let message = format!("must be from 1 to capSeconds, which is {}", backoff.cap_seconds);
            findings.refuse(format!("{TEMPLATE}.restartBackoff.baseSeconds"), message);
        }
    }

    fn check_placement(&self, level: &Level, annotations: &StringMap, findings: &mut Findings) {
        let &Level { path, annotation, r#type, topology } = level;
        let is_exclusive = r#type == PlacementType::ExclusiveTopology;
        let field = format!("{path}.topology");
        if is_exclusive && !names::is_label_key(topology) {
            findings
                .refuse(field, "must be the key of a node label, such as kubernetes.io/hostname");
        } else if !is_exclusive && !topology.is_empty() {
            findings.refuse(field, "needs the type ExclusiveTopology");
        } else if annotations.get(annotation).is_some_and(|own| !own.is_empty() && own != topology)
        {
            findings.refuse(
                path,
                format!("says otherwise than the annotation {annotation}: remove one"),
            );
        }
        let has_subgroups = self.leader_worker_template.sub_group_policy.is_some();
        if is_exclusive && annotation == keys::SUBGROUP_EXCLUSIVE_TOPOLOGY && !has_subgroups {
            findings.refuse(path, format!("needs {TEMPLATE}.subGroupPolicy"));
        }
    }

    /// Volcano has one PodGroup for each group, and all other forms need Kubernetes' own.
    fn check_gang(&self, scheduling: &Value, annotations: &StringMap, findings: &mut Findings) {
        let plain = json!({ "replica": { "schedulingPolicy": { "gang": {} } } });
        if let Some(field) = first_beyond(scheduling, &plain) {
            let message =
                "is not implemented: only a plain gang for each replica is, through Volcano";
            return findings.refuse(format!("spec.scheduling{field}"), message);
        }
        let template = &self.leader_worker_template;
        let priority = |pod: &Template| pod.spec()["priorityClassName"].take();
        let conflicts = [
            (self.startup_policy == StartupPolicy::LeaderReady, "startupPolicy LeaderReady"),
            (
                !topology(annotations, self.placement_policy.as_ref()).is_empty(),
                "exclusive topology",
            ),
            (
                priority(template.leader()) != priority(&template.worker_template),
                "two priority classes",
            ),
        ];
        for (_, what) in conflicts.into_iter().filter(|(is_set, _)| *is_set) {
            let message = format!("cannot go with {what}, as a gang's pods are placed together");
            findings.refuse("spec.scheduling", message);
        }
    }
}

/// The path of the first field of `value` that `allowed` lacks.
fn first_beyond(value: &Value, allowed: &Value) -> Option<String> {
    let Value::Object(fields) = value else { return (!value.is_null()).then(String::new) };
    fields.iter().filter(|(_, below)| !below.is_null()).find_map(|(key, below)| {
        let rest =
            allowed.get(key).map_or(Some(String::new()), |known| first_beyond(below, known))?;
        Some(format!(".{key}{rest}"))
    })
}
