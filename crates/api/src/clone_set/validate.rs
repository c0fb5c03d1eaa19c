use kube::core::ObjectMeta;
use serde_json::Value;

use super::{CloneSetSpec, UpdateStrategyType};
use crate::{Findings, Kind, WorkloadSpec, is_default, status::check_progress_deadline};

impl WorkloadSpec for CloneSetSpec {
    const KIND: Kind = Kind::CloneSet;

    fn check(&self, _: &ObjectMeta, findings: &mut Findings) {
        self.selector.check("spec.selector", findings);
        let labels = self.template.labels();
        self.selector.check_selects("spec.template.metadata.labels", &labels, findings);
        self.refuse_unimplemented(findings);
    }

    fn check_edit(&self, old: Option<&Self>, _: &ObjectMeta, findings: &mut Findings) {
        let strategy = &self.update_strategy;
        if self.replicas.get() > 0
            && strategy.max_unavailable.is_zero()
            && strategy.max_surge.is_zero()
        {
            let message = "is 0, and so is maxSurge: raise one, or no pod could be replaced";
            findings.refuse("spec.updateStrategy.maxUnavailable", message);
        }
        let (deadline, min_ready) = (self.progress_deadline_seconds, self.min_ready_seconds);
        check_progress_deadline("spec.progressDeadlineSeconds", deadline, min_ready, findings);
        if old.is_some_and(|old| old.selector != self.selector) {
            findings.refuse("spec.selector", "cannot be changed: make a new CloneSet");
        }
    }

    fn pod_templates(&self) -> Vec<(String, Value)> {
        let template = self.template.with_claims(&self.volume_claim_templates, "0");
        vec![("spec.template".into(), template.to_value())]
    }
}

impl CloneSetSpec {
    fn refuse_unimplemented(&self, findings: &mut Findings) {
        let (scale, update) = (&self.scale_strategy, &self.update_strategy);
        let fields = [
            ("volumeClaimTemplates", self.volume_claim_templates.is_empty()),
            ("lifecycle", self.lifecycle.as_ref().is_none_or(is_default)),
            ("scaleStrategy.podsToDelete", scale.pods_to_delete.is_empty()),
            ("scaleStrategy.maxUnavailable", scale.max_unavailable.is_none()),
            ("scaleStrategy.disablePVCReuse", !scale.disable_pvc_reuse),
            ("updateStrategy.type", update.r#type == UpdateStrategyType::ReCreate),
            (
                "updateStrategy.priorityStrategy",
                update.priority_strategy.as_ref().is_none_or(is_default),
            ),
            ("updateStrategy.scatterStrategy", update.scatter_strategy.is_empty()),
            (
                "updateStrategy.inPlaceUpdateStrategy",
                update.in_place_update_strategy.as_ref().is_none_or(is_default),
            ),
        ];
        for (field, _) in fields.into_iter().filter(|(_, is_unset)| !is_unset) {
            findings.refuse(
                format!("spec.{field}"),
                "is not implemented in this version: leave it out",
            );
        }
    }
}
