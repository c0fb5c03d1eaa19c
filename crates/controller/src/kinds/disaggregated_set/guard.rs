//! A guarded release, of which each step is a share of every role.

use serde_json::{Value, json};
use tidegate_api::{
    Count,
    disaggregated_set::{DisaggregatedSetSpec, Role, restored},
    united_deployment::ChildKind,
};
use tidegate_planner::{
    Amount, Health, Unit,
    roles::{self, Goal, Share},
};

use super::{Pass, child::Children, revision::Revisions, slices::Slot};
use crate::model::guard::{Course, Guarded, Images, Member, Subject, templates_in_use};

/// During a rollback, the spec with the stable revision's roles in place of its own.
pub fn rolled_back(
    pass: &Pass,
    revisions: &Revisions,
    children: &Children,
) -> Option<DisaggregatedSetSpec> {
    let stable = revisions.stable_hash().filter(|_| pass.guard.rolls_back())?;
    // The revision holds each role's first size. Only its children record the latest.
    let last_size = |role: &str| {
        let own = children.iter().filter(|(name, _)| (name.revision, name.role) == (stable, role));
        own.filter_map(|(_, child)| child.initial_replicas()).max()
    };
    let mut spec = pass.spec.clone();
    spec.roles = rolled_back_roles(revisions.roles(stable), &pass.spec.roles, last_size);
    Some(spec).filter(|spec| !spec.roles.is_empty())
}

/// The `stable` roles, [`restored`]. One that the spec has dropped comes back at its `last_size`,
/// and as a Static role, since its scaler is gone.
fn rolled_back_roles(
    stable: &[Role],
    present: &[Role],
    last_size: impl Fn(&str) -> Option<Count>,
) -> Vec<Role> {
    let mut roles = restored(stable, present);
    for role in roles.iter_mut().filter(|role| present.iter().all(|now| now.name != role.name)) {
        role.scaling = None;
        role.spec.replicas = last_size(&role.name).unwrap_or(role.spec.replicas);
    }
    roles
}

/// `revisions` are those of the spec as it is stored. Limits the `goal` to what the guard allows.
pub fn judge(pass: &Pass, revisions: &Revisions, goal: &mut Goal, slices: &[Vec<Slot>]) -> Guarded {
    let guarded = pass.guard.judge(|| subject(pass, revisions, goal, slices));
    goal.promotion = guarded.course.promotion();
    goal.step = match guarded.course {
        Course::UpTo(step) => Some(step),
        Course::Paused => Some(Amount::Count(0)),
        Course::Unguarded | Course::RollBack => None,
    };
    guarded
}

fn subject<'a>(
    pass: &'a Pass,
    revisions: &'a Revisions,
    goal: &'a Goal,
    slices: &'a [Vec<Slot>],
) -> Subject<'a> {
    let (revision, stable, count) =
        (revisions.target(), revisions.stable_hash(), pass.spec.slices.get());
    let up_to = |step| {
        let mut goal = goal.clone();
        goal.step = Some(step);
        goal
    };
    let images = move |step| {
        let reached =
            up_to(step).shares(count).iter().filter(|share| !Share::is_empty(share)).count();
        let old = Vec::from_iter(
            stable.into_iter().flat_map(|it| revisions.roles(it)).flat_map(templates),
        );
        let of_role = |role: &Role| {
            let slots = slices.iter().take(reached).flatten();
            // A new group may land in the place of any old one.
            let outdated =
                slots.filter(|it| it.name.role == role.name && it.name.revision != revision);
            let pods = outdated.flat_map(|slot| slot.members.iter().flatten());
            Images::between(&old, &templates(role), pods.map(|pod| &pod.state))
        };
        pass.spec.roles.iter().flat_map(of_role).collect()
    };
    let is_held_up = |slot: &Slot| {
        let lacks_room = slot.seen.groups.iter().any(|group| group.health <= Health::NoRoom);
        slot.is_draining() || slot.name.revision == revision && lacks_room
    };
    Subject {
        revision,
        stable,
        can_roll_back: stable.is_some(),
        replicas: up_to(Amount::Percent(100)).step_size(count),
        rolls: true,
        is_paused: false,
        is_held_up: slices.iter().flatten().any(is_held_up),
        members: slices.iter().flat_map(|slots| members(goal, slots)).collect(),
        size: Box::new(move |step| up_to(step).step_size(count)),
        images: Box::new(images),
    }
}

fn templates(role: &Role) -> Vec<Value> {
    templates_in_use(ChildKind::LeaderWorkerSet, &json!(role.spec))
}

/// A group serves only while its revision is whole in its slice.
fn members<'a>(goal: &Goal, slots: &'a [Slot]) -> Vec<Member<'a>> {
    let usable = roles::usable(goal, &Vec::from_iter(slots.iter().map(|slot| slot.seen.clone())));
    let members = slots.iter().zip(usable).flat_map(|(slot, usable)| {
        slot.groups.iter().zip(&slot.members).map(move |(group, pods)| {
            let serves = usable > 0 && Unit::is_serving(group);
            Member {
                revision: slot.name.revision,
                serving_since: pods
                    .iter()
                    .filter_map(|pod| pod.state.ready_since)
                    .max()
                    .filter(|_| serves),
                counts: serves,
                pods: pods.iter().map(|pod| (&pod.meta, &pod.state)).collect(),
            }
        })
    });
    members.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{with, yaml};

    /// The role `decode` with this image, and these fields in its spec.
    fn role(image: &str, fields: &str) -> Role {
        let pod = json!({ "spec": { "containers": [{ "name": "app", "image": image }] } });
        let spec = json!({ "leaderWorkerTemplate": { "workerTemplate": pod } });
        let role = json!({ "name": "decode", "spec": with(spec, &format!("{{ {fields} }}")) });
        serde_json::from_value(role).unwrap()
    }

    #[test]
    fn a_rollback_keeps_the_present_size_and_replacement_policy() {
        let now = "groupIdentity: Hash, replicas: 4, groupReplacementPolicy: Immediate";
        let (stable, present) = (role("v1", "groupIdentity: Hash"), role("v2", now));
        assert_eq!(rolled_back_roles(&[stable], &[present], |_| None), [role("v1", now)]);
    }

    #[test]
    fn a_rollback_to_ordinal_groups_reverts_the_replacement_policy_too() {
        let stable = [role("v1", "groupIdentity: Ordinal")];
        let present = [role("v2", "groupIdentity: Hash, groupReplacementPolicy: Immediate")];
        assert_eq!(rolled_back_roles(&stable, &present, |_| None), stable);
    }

    #[test]
    fn a_dropped_role_comes_back_static_and_at_its_last_size() {
        let mut stable = role("v1", "replicas: 2");
        stable.scaling = serde_json::from_value(yaml("mode: External")).unwrap();
        let roles = rolled_back_roles(&[stable], &[], |_| Some(Count::new(4)));
        assert_eq!(roles, [role("v1", "replicas: 4")]);
    }
}
