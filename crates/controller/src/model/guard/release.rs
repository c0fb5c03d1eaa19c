//! When a release begins and ends, what an order does to it, and what stops it.

use tidegate_api::{
    Count,
    reason::Reason,
    rollout_policy::{Command, Order, Phase, Release, RolloutPolicySpec},
};

use super::{
    Course, Guard, Guarded, policy::Policy, steps::OpenRelease, subject::Subject, words::Standing,
};
use crate::model::{event::Event, object::Cached};

pub fn judge(guard: &Guard, subject: &Subject) -> Guarded {
    let mut guarded = Guarded::default();
    if let Some(mut release) = current(guard, subject, &mut guarded.events) {
        obey(command(guard, &release), &mut release, &mut guarded.events);
        if !release.is_rejected() && !release.is_accepted() {
            carry_on(guard, subject, &mut release, &mut guarded);
        }
        if release.is_rejected() {
            let standing = Standing::rejected(&release, subject);
            guarded = Guarded {
                course: Course::Paused,
                standing: Some(standing),
                events: guarded.events,
                ..Guarded::default()
            };
        }
        guarded.release = Some(release);
    }
    if guard.rolls_back() && subject.can_roll_back && subject.stable != Some(subject.revision) {
        guarded.course = Course::RollBack;
        // This pass has aimed at stable, so its own verdict is not about the spec.
        if !guarded.release.as_ref().is_some_and(Release::is_rejected) {
            guarded.standing = Some(Standing::leaving_a_rollback());
        }
    }
    guarded
}

/// The stored release if it goes on, or else a new one if the spec calls for one.
fn current(guard: &Guard, subject: &Subject, events: &mut Vec<Event>) -> Option<Release> {
    if subject.stable == Some(subject.revision) {
        return None;
    }
    let is_the_spec = |release: &Release| release.revision == subject.revision;
    let goes_on = |stored: &&Release| {
        let is_rolling_back = stored.phase == Phase::RolledBack
            && subject.can_roll_back
            && subject.members.iter().any(|it| it.revision == stored.revision && !it.is_leaving());
        match command(guard, stored) {
            Some(Command::Retry) => false,
            _ if is_the_spec(stored) => subject.rolls || stored.is_rejected(),
            _ => is_rolling_back,
        }
    };
    if let Some(stored) = guard.stored().filter(goes_on) {
        return Some(stored.clone());
    }

    let policy = guard.policies().next()?;
    let has_replicas = subject.replicas > 0 || guard.stored().is_some_and(is_the_spec);
    let stable = subject.stable.filter(|_| subject.rolls && has_replicas)?;
    let mut release = Release::default();
    (release.id, release.step) = (format!("{:016x}", guard.random_seed), Count::ONE);
    (release.revision, release.policy) = (subject.revision.into(), policy.meta.name.clone());
    let message = format!(
        "policy {} guards the release from {stable} to {}",
        release.policy, release.revision
    );
    events.push(Event::normal(Reason::ReleaseStarted, message));
    Some(release)
}

/// What the release has been ordered to do, through any policy that selects its workload.
fn command(guard: &Guard, release: &Release) -> Option<Command> {
    let key = Order::key(guard.workload.kind, guard.workload.name());
    let mut orders = guard.policies().filter_map(|policy| policy.status.orders.get(&key));
    orders.find(|order| order.applies_to(release)).map(|order| order.command)
}

fn obey(command: Option<Command>, release: &mut Release, events: &mut Vec<Event>) {
    match command {
        Some(Command::Promote) if !release.is_accepted() => {
            (release.phase, release.cause) = (Phase::Promoted, String::new());
            let message =
                format!("revision {} was promoted, and is no longer checked", release.revision);
            events.push(Event::normal(Reason::ReleaseAccepted, message));
        }
        Some(Command::Abort) => {
            if !release.is_rejected() {
                release.cause = "it was aborted".into();
            }
            release.phase = Phase::RolledBack;
        }
        _ => {}
    }
}

fn carry_on(guard: &Guard, subject: &Subject, release: &mut Release, guarded: &mut Guarded) {
    match usable_policy(guard, subject) {
        Ok((stored, policy)) => {
            release.policy.clone_from(&stored.meta.name);
            let is_approved = command(guard, release) == Some(Command::Approve);
            let approved = is_approved.then_some(release.step);
            OpenRelease { guard, subject, policy, approved, release, guarded }
                .advance(&stored.hash);
        }
        Err(standing) => {
            // The time for which it is stopped must not count as an interval.
            release.reading_time = None;
            (guarded.course, guarded.standing) = (Course::Paused, Some(standing));
        }
    }
}

/// The one policy to go by, or what keeps the release from going on.
fn usable_policy<'a>(
    guard: &Guard<'a>,
    subject: &Subject,
) -> Result<(&'a Cached<Policy>, &'a RolloutPolicySpec), Standing> {
    let stored = match Vec::from_iter(guard.policies()).as_slice() {
        [] => return Err(Standing::policy_missing()),
        [only] => *only,
        several => return Err(Standing::conflict(several.iter().map(|it| it.meta.name.as_str()))),
    };
    let name = &stored.meta.name;
    match &stored.spec {
        Err(error) => Err(Standing::invalid_policy(name, error)),
        Ok(_) if !subject.can_roll_back => Err(Standing::stable_lost()),
        Ok(policy) if !policy.checks.is_empty() && guard.options.prometheus.is_none() => {
            Err(Standing::no_prometheus(name))
        }
        Ok(_) if subject.is_paused => Err(Standing::paused()),
        Ok(policy) => Ok((stored, policy)),
    }
}
