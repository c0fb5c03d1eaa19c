//! How large a UnitedDeployment may be. The work of a review, and of a pass, grows with that.

use serde_json::Value;

use super::{Subset, UnitedDeploymentSpec, render::NODE_TERMS};
use crate::{
    Findings,
    json::at,
    template::{Template, items},
};

const MAX_SUBSETS: usize = 200;
const MAX_BYTES: usize = 2 << 20;

/// The size of a spec, estimated without rendering any child.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    subsets: usize,
    /// Of all children together, as JSON.
    bytes: usize,
}

impl Size {
    pub fn of(spec: &UnitedDeploymentSpec) -> Self {
        let subsets = &spec.topology.subsets;
        let Ok(chosen) = spec.template.chosen() else {
            return Self { subsets: subsets.len(), bytes: 0 };
        };
        let template = chosen.template.to_value();
        let shared = length(&template) + length(&serde_json::json!(spec.selector));
        let pods = chosen.kind.pod_templates(&template["spec"]);
        // A subset's term is copied into each term of each pod template.
        let terms: usize =
            pods.iter().map(|(_, pod)| items(at(pod, NODE_TERMS)).len().max(1)).sum();
        let part = |part: &Template| length(&part.to_value());
        let child = |subset: &Subset| {
            let added: usize = subset.patch.iter().chain(&subset.tolerations).map(part).sum();
            let term = subset.node_selector_term.as_ref().map_or(0, part);
            term.saturating_mul(terms).saturating_add(shared + added * pods.len())
        };
        Self {
            subsets: subsets.len(),
            bytes: subsets.iter().map(child).fold(0, usize::saturating_add),
        }
    }

    pub fn is_within_limits(self) -> bool {
        self.subsets <= MAX_SUBSETS && self.bytes <= MAX_BYTES
    }

    /// Returns whether it passes. What is `stored` past a limit may stay as large as it is.
    pub fn check(self, stored: Self, findings: &mut Findings) -> bool {
        let Self { subsets, bytes } = self;
        if subsets > MAX_SUBSETS.max(stored.subsets) {
            let message = format!(
                "has {subsets} subsets, and the limit is {MAX_SUBSETS}: spread them over several \
                 UnitedDeployments"
            );
            findings.refuse("spec.topology.subsets", message);
        } else if bytes > MAX_BYTES.max(stored.bytes) {
            let message = format!(
                "comes to {} KiB over {subsets} subsets, with what they add to it, and the limit \
                 is {} KiB: move large values to a ConfigMap, or use fewer subsets",
                bytes.div_ceil(1024),
                MAX_BYTES / 1024
            );
            findings.refuse("spec.template", message);
        } else {
            return true;
        }
        false
    }
}

fn length(value: &Value) -> usize {
    value.to_string().len()
}
