//! A workload that makes its own pods, as the guard's subject, and the goal that the guard leaves it.

use tidegate_api::rollout_policy::ON_PROBATION;
use tidegate_planner::{
    self as planner, Goal, Health, MinReady, Promotion, Revision, Unit, Updates, guard::next_to_go,
};

use super::Planning;
use crate::model::{
    guard::{Course, Guarded, Images, Member, Subject},
    history::Content,
};

impl<C: Content> Planning<'_, C> {
    pub(super) fn judge(&self, goal: &Goal, stable: Option<Revision>, units: &[Unit]) -> Guarded {
        let history = self.history;
        let goal = &Goal { target: history.spec_id(), ..*goal };
        let stable = stable.map(|id| history.hash(id));
        let old = stable.and_then(|hash| history.content(hash));
        let images = move |step| {
            let replaced = std::collections::BTreeSet::from_iter(next_to_go(goal, step, units));
            let pods = self.pods.iter().filter(|pod| replaced.contains(&pod.unit));
            let old = old.map(self.pod_templates).unwrap_or_default();
            let new = (self.pod_templates)(&history.spec().content);
            Images::between(&old, &new, pods.map(|pod| pod.state))
        };
        let lacks_room =
            |unit: &Unit| unit.revision == goal.target && unit.health <= Health::NoRoom;
        self.guard.judge(|| Subject {
            revision: &history.spec().hash,
            stable,
            can_roll_back: old.is_some(),
            replicas: goal.replicas,
            rolls: goal.updates == Updates::Automatic,
            is_paused: goal.paused,
            is_held_up: goal.min_ready == MinReady::Hold
                || self.is_draining()
                || units.iter().any(lacks_room),
            members: self.members(units),
            size: Box::new(|step| planner::guard::capped_size(goal, step)),
            images: Box::new(images),
        })
    }

    fn members(&self, units: &[Unit]) -> Vec<Member<'_>> {
        let mut members = Vec::from_iter(units.iter().map(|unit| Member {
            revision: self.history.hash(unit.revision),
            serving_since: None,
            counts: unit.is_serving() && unit.health == Health::Available,
            pods: Vec::new(),
        }));
        for pod in self.pods {
            let (member, serves) = (&mut members[pod.unit], units[pod.unit].is_serving());
            member.serving_since =
                member.serving_since.max(pod.state.ready_since.filter(|_| serves));
            member.pods.push((pod.meta, pod.state));
        }
        members
    }

    pub(super) fn promotion(&self, course: Course) -> Promotion {
        let workload = self.workload;
        match workload.parent.is_some() && workload.annotations.contains_key(ON_PROBATION) {
            true => Promotion::Withheld,
            false => course.promotion(),
        }
    }
}

pub(super) fn goal(course: Course, goal: &Goal, units: &mut [Unit]) -> Goal {
    match course {
        Course::Unguarded => *goal,
        Course::UpTo(step) => planner::guard::up_to(goal, step, units),
        Course::Paused => Goal { paused: true, ..*goal },
        Course::RollBack => Goal { partition: 0.into(), ..*goal },
    }
}
