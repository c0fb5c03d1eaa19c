use std::collections::BTreeSet;

use kube::core::ObjectMeta;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ChildKind, Subset, UnitedDeploymentSpec, check_size::Size};
use crate::{
    ChangedTemplate, Findings, TemplateKind,
    json::at,
    kinds::{self, KindInfo, Spec},
    names,
    template::{Template, check_pod, meaning},
};

/// Pods are labelled with the name, a dash and a hash of ten characters.
const MAX_NAME_LENGTH: usize = names::MAX_LABEL_LENGTH - 11;

impl Spec for UnitedDeploymentSpec {
    const KIND: &'static KindInfo = &kinds::UNITED_DEPLOYMENT;

    fn check(&self, metadata: &ObjectMeta, findings: &mut Findings) {
        let length = metadata.name.as_deref().unwrap_or_default().len();
        if length > MAX_NAME_LENGTH {
            let message = format!(
                "has {length} characters, and the limit is {MAX_NAME_LENGTH}: it is part of a label"
            );
            findings.refuse("metadata.name", message);
        }
        self.selector.check("spec.selector", findings);
        findings.errors.extend(self.template.chosen().err());
        self.check_names(findings);
        self.check_rules(findings);
    }

    fn check_edit(&self, old: Option<&Self>, metadata: &ObjectMeta, findings: &mut Findings) {
        let size = Size::of(self);
        if !size.check(old.map(Size::of).unwrap_or_default(), findings) {
            return;
        }
        if findings.errors.is_empty() {
            self.check_figures(old, findings);
        }
        self.check_partitions(findings);
        self.check_children(old, metadata, findings);
        if let Some(old) = old {
            self.check_immutable(old, findings);
            if !size.is_within_limits() {
                self.check_pods_past_limits(old, findings);
            }
        }
    }

    /// Empty if the spec is past the limits on size, as a refusal must not wait for the rendering.
    fn pod_templates(&self) -> Vec<(String, Value)> {
        if Size::of(self).is_within_limits() { self.rendered_pods() } else { Vec::new() }
    }

    fn claim_templates(&self) -> Vec<(String, Vec<Template>)> {
        let Ok(chosen) = self.template.chosen() else { return Default::default() };
        let path = format!("{}.spec.{}", chosen.path(), claims_path(chosen.kind).join("."));
        vec![(path, claims(chosen.kind, &chosen.template.spec()))]
    }
}

impl UnitedDeploymentSpec {
    fn rendered_pods(&self) -> Vec<(String, Value)> {
        let Ok(chosen) = self.template.chosen() else { return Vec::new() };
        let subsets = &self.topology.subsets;
        let mut all = Vec::new();
        // Where every subset has a patch, the template need not be whole without one.
        if subsets.is_empty() || subsets.iter().any(|subset| subset.patch.is_none()) {
            let pods = with_claims(chosen.kind, &chosen.template.spec());
            all.extend(pods.map(|(path, pod)| (format!("{}.spec.{path}", chosen.path()), pod)));
        }
        for subset in subsets {
            let path = self.path_of(subset);
            all.extend(subset.placement().map(|pod| (path.clone(), pod)));
            if subset.patch.is_some()
                && let Ok(child) = self.child(subset)
            {
                let pods = with_claims(child.kind, &child.spec);
                all.extend(pods.map(|(_, pod)| (format!("{path}.patch"), pod)));
            }
        }
        all
    }

    /// For an edit of what was stored before there were limits.
    fn check_pods_past_limits(&self, old: &Self, findings: &mut Findings) {
        let unchanged = old.rendered_pods();
        for (path, template) in self.rendered_pods().into_iter().filter(|t| !unchanged.contains(t))
        {
            check_pod(&path, &template, findings);
            findings.templates.push(ChangedTemplate { kind: TemplateKind::Pod, path, template });
        }
    }
}

fn claims_path(kind: ChildKind) -> &'static [&'static str] {
    match kind {
        ChildKind::LeaderWorkerSet => &["leaderWorkerTemplate", "volumeClaimTemplates"],
        _ => &["volumeClaimTemplates"],
    }
}

fn claims(kind: ChildKind, spec: &Value) -> Vec<Template> {
    Vec::deserialize(at(spec, claims_path(kind))).unwrap_or_default()
}

/// The pod templates of a child's `spec`, with the volumes that its claim templates add.
fn with_claims(kind: ChildKind, spec: &Value) -> impl Iterator<Item = (String, Value)> + use<> {
    let claims = claims(kind, spec);
    kind.pod_templates(spec).into_iter().map(move |(path, pod)| {
        if claims.is_empty() {
            return (path.join("."), pod);
        }
        let mounted = Template::deserialize(&pod).map(|pod| pod.with_claims(&claims, "0"));
        (path.join("."), mounted.map_or(pod, |pod| pod.to_value()))
    })
}

impl UnitedDeploymentSpec {
    fn check_names(&self, findings: &mut Findings) {
        let mut seen = BTreeSet::new();
        for (index, Subset { name, .. }) in self.topology.subsets.iter().enumerate() {
            let path = format!("spec.topology.subsets[{index}].name");
            if !names::is_dns_label(name) {
                let message = "must be of at most 63 lower-case letters, digits and '-'";
                findings.refuse(path, format!("{message}, not {name:?}"));
            } else if !seen.insert(name) {
                findings.refuse(path, format!("{name:?} is used twice: rename one"));
            }
        }
    }

    fn check_partitions(&self, findings: &mut Findings) {
        let kind = self.template.chosen().map(|chosen| chosen.kind);
        let has_hash_groups = self.template.chosen().is_ok_and(|chosen| chosen.has_hash_groups());
        for (name, partition) in &self.update_strategy.manual_update.partitions {
            let path = format!("spec.updateStrategy.manualUpdate.partitions[{name}]");
            if !self.topology.subsets.iter().any(|subset| subset.name == *name) {
                findings.refuse(path, "names no subset: check its spelling, or leave it out");
            } else if has_hash_groups && partition.get() > 0 {
                findings
                    .refuse(path, "must be 0 with groupIdentity Hash, as the groups have no order");
            } else if kind == Ok(ChildKind::Deployment) && partition.get() > 0 {
                findings.warnings.push(format!("{path} has no effect: a Deployment has none"));
            }
        }
    }

    fn check_immutable(&self, old: &Self, findings: &mut Findings) {
        if old.selector != self.selector {
            findings.refuse("spec.selector", "cannot be changed: make a new UnitedDeployment");
        }
        for subset in &self.topology.subsets {
            let was = old.topology.subsets.iter().find(|old| old.name == subset.name);
            let Some(was) = was else { continue };
            let (was, is) = (meaning(&json!(was)), meaning(&json!(subset)));
            for field in ["nodeSelectorTerm", "tolerations"] {
                if was[field] != is[field] {
                    let message = "cannot be changed: give the subset a new name too, and its \
                                   replicas move there";
                    findings.refuse(format!("{}.{field}", self.path_of(subset)), message);
                }
            }
        }
    }
}
