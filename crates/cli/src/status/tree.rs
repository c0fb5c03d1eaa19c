//! One workload as a tree of its revisions, groups, pods and nodes.

use std::fmt;

use anstyle::Style;
use tidegate_api::{
    rollout_policy::{CheckStatus, Outcome, Release},
    status::Verdict,
};
use tidegate_controller::preview::{Limits, Pod};

use super::report::{Report, Row};
use crate::output::{BAD, GOOD, OLD, PENDING, STRONG, paint, plural, printable};

const WIDEST_BAR: u32 = 40;
const MOST_BRANCHES: usize = 8;

impl Report {
    pub fn style(&self) -> Style {
        match self.verdict {
            _ if self.failure.is_some() || self.past_deadline => BAD,
            Verdict::Done => GOOD,
            _ => PENDING,
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = paint(STRONG, &self.workload);
        let verdict = paint(self.style(), format_args!("{:?}", self.verdict));
        writeln!(f, "{name} in {}: {verdict}: {}", self.namespace, printable(&self.message))?;
        self.revisions.iter().try_for_each(|row| row.fmt(f))?;
        self.limits.iter().try_for_each(|Limits { replicas, floor, max_surge, .. }| {
            writeln!(
                f,
                "  budget: {} of {replicas} serve, floor {floor}; surge {} of {max_surge}",
                self.serving, self.surge
            )
        })?;
        self.release.iter().try_for_each(|release| tell_of(f, release))
    }
}

fn tell_of(f: &mut fmt::Formatter<'_>, release: &Release) -> fmt::Result {
    let Release { policy, phase, size, soaked, soak, failures, .. } = release;
    let (policy, place) = (printable(policy), release.place());
    writeln!(
        f,
        "  release: {phase:?}, {place} of policy {policy}; size {size}, soaked {soaked} of {soak}, {}",
        plural(failures, "failed reading")
    )?;
    release.checks.iter().try_for_each(
        |CheckStatus { name, outcome, value, limit, message, .. }| {
            let style = match outcome {
                Outcome::Passed | Outcome::Skipped => GOOD,
                Outcome::Failed | Outcome::BadQuery => BAD,
                _ => PENDING,
            };
            let reading =
                printable(&format!("{name}: {} ({limit})", value.as_ref().unwrap_or(message)));
            writeln!(f, "    {reading}  {}", paint(style, format_args!("{outcome:?}")))
        },
    )
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            (self.serving, "serving", if self.latest { (GOOD, "●") } else { (OLD, "○") }),
            (self.not_ready, "not ready", (PENDING, "◌")),
            (self.terminating, "terminating", (BAD, "×")),
        ];
        let parts = parts.iter().filter(|(count, ..)| *count > 0);
        let per_mark =
            parts.clone().map(|(count, ..)| count).sum::<u32>().div_ceil(WIDEST_BAR).max(1);
        let bar = parts.clone().map(|(count, _, (style, mark))| {
            paint(*style, mark.repeat(count.div_ceil(per_mark) as usize))
        });
        let counts = Vec::from_iter(parts.map(|(count, state, _)| format!("{count} {state}")));
        let subset = self.subset.as_ref().map(|subset| format!("{subset}, ")).unwrap_or_default();
        let number = self.revision.map_or("?".into(), |number| number.to_string());
        let name = printable(&format!("{subset}revision {number} ({})", self.hash));
        writeln!(f, "  {name}  {}  {}", String::from_iter(bar), counts.join(", "))?;
        branches(f, "  ", &self.replicas, |f, indent, unit| match (&unit.group, &unit.pods[..]) {
            (None, [pod]) => leaf(f, pod),
            (group, pods) => {
                writeln!(f, "group {}", printable(group.as_deref().unwrap_or_default()))?;
                let mut pods = Vec::from_iter(pods);
                if pods.len() > MOST_BRANCHES {
                    pods.sort_by_key(|pod| pod.reason.is_none());
                }
                branches(f, indent, &pods, |f, _, pod| leaf(f, pod))
            }
        })
    }
}

/// `draw` finishes an item's line, and gets the indent for the lines below it.
fn branches<T>(
    f: &mut fmt::Formatter<'_>,
    indent: &str,
    items: &[T],
    draw: impl Fn(&mut fmt::Formatter<'_>, &str, &T) -> fmt::Result,
) -> fmt::Result {
    for (position, item) in items.iter().enumerate().take(MOST_BRANCHES) {
        let (branch, below) =
            if position + 1 == items.len() { ("└─", "  ") } else { ("├─", "│ ") };
        write!(f, "{indent}{branch} ")?;
        draw(f, &format!("{indent}{below} "), item)?;
    }
    match items.len().saturating_sub(MOST_BRANCHES) {
        0 => Ok(()),
        more => writeln!(f, "{indent}└─ … {more} more"),
    }
}

fn leaf(f: &mut fmt::Formatter<'_>, pod: &Pod) -> fmt::Result {
    let state = match pod.reason {
        None => paint(GOOD, "Ready"),
        Some(reason) => paint(if reason.is_failure() { BAD } else { PENDING }, reason),
    };
    let node = pod.node.as_deref().unwrap_or("no node");
    writeln!(f, "{}  {state}", printable(&format!("{} on {node}", pod.name)))
}
