//! A parent has the last word on the evictions that its children propose.

use serde_json::json;
use tidegate_api::{
    eviction::{GRANT, Grant, Notes},
    extensions::DRAIN_TIMEOUT_SECONDS,
    reason::Reason,
    status::Verdict,
};

use super::holdup::Holdup;
use crate::model::{
    object::Meta,
    resource::Resource,
    step::{Step, Write, annotating},
};

/// A replica that its child can spare.
pub struct Proposal<'a, K> {
    /// How the parent knows it.
    pub key: K,
    /// Those of its pods that are to be evicted.
    pods: Vec<(&'a Meta, Grant)>,
}

impl<'a, K> Proposal<'a, K> {
    /// `None` if none of the replica's `pods` has a grant.
    pub fn of(key: K, pods: impl Iterator<Item = (&'a Meta, Option<&'a Notes>)>) -> Option<Self> {
        let live = pods.filter(|(meta, _)| !meta.is_terminating());
        let pods = Vec::from_iter(live.filter_map(|(meta, notes)| Some((meta, notes?.grant?))));
        (!pods.is_empty()).then_some(Self { key, pods })
    }

    pub fn is_granted(&self) -> bool {
        self.pods.iter().any(|&(_, grant)| grant == Grant::Granted)
    }
}

#[derive(Default)]
pub struct Decisions {
    pub steps: Vec<Step>,
    /// A pod that has to wait.
    waiting: Option<String>,
}

/// Grants what `take` allows, and takes back the unused grants that it does not.
///
/// `take` starts from all replicas serving, and counts each one that it allows as down.
pub fn decide<K>(
    mut proposals: Vec<Proposal<K>>,
    mut take: impl FnMut(&Proposal<K>) -> bool,
) -> Decisions {
    proposals.sort_by_key(|proposal| !proposal.is_granted());
    let (mut decisions, mut is_withdrawing) = (Decisions::default(), false);
    for proposal in &proposals {
        // Until a withdrawal is stored, its replica may still go.
        let goes = (proposal.is_granted() || !is_withdrawing) && take(proposal);
        is_withdrawing |= proposal.is_granted() && !goes;
        let wanted = if goes { Grant::Granted } else { Grant::Proposed };
        for &(pod, grant) in &proposal.pods {
            let note = annotating(json!({ GRANT: wanted.on(&pod.uid) }));
            decisions
                .steps
                .extend((grant != wanted).then(|| Write::patch(Resource::Pod, pod, note).into()));
            decisions.waiting = decisions.waiting.or_else(|| (!goes).then(|| pod.name.clone()));
        }
    }
    decisions
}

impl Decisions {
    /// What keeps an eviction waiting: the `budget`, and perhaps a replica that `lacks_room`.
    pub fn holdup(&self, budget: &str, lacks_room: impl FnOnce() -> bool) -> Option<Holdup> {
        let pod = self.waiting.as_ref()?;
        Some(if lacks_room() {
            let message = format!(
                "a drain cannot go on, as {budget} cannot spare {pod} and a replica has no room; \
                 add capacity, allow more to be unavailable, or set {DRAIN_TIMEOUT_SECONDS}"
            );
            Holdup::new(Verdict::Blocked, Reason::DrainBlocked, message)
        } else {
            let message =
                format!("a drain waits for more replicas to serve, as {budget} cannot spare {pod}");
            Holdup::new(Verdict::Waiting, Reason::Draining, message)
        })
    }
}
