//! Units, actions and verdicts as short text.
//!
//! A letter is a revision. A digit after it is an index, and before it a count.
//!
//! | Health | | Lifecycle | | Action | |
//! |---|---|---|---|---|---|
//! | `~` | ready, for less than minReadySeconds | `'` | marked | `+` | create |
//! | `*` | not ready | `?` | held for update | `-` | remove |
//! | `!` | no room | `^` | updating | `^` | update in place |
//! | `!!` | no room, for the whole wait | `#` | held for removal (`##` beyond revival) | `<` | revive |
//! | | | `†` | terminating | | |

use tidegate_planner::{
    Action, Blocker, Health, Hold, Identity, Lifecycle, Revision, Unit, Verdict, Wait,
};

use crate::step::Plan;

const HEALTH: [(&str, Health); 5] = [
    ("!!", Health::NoRoomOverdue),
    ("!", Health::NoRoom),
    ("*", Health::NotReady),
    ("~", Health::Ready),
    ("", Health::Available),
];

const LIFECYCLE: [(&str, Lifecycle); 7] = [
    ("'", Lifecycle::Marked),
    ("?", Lifecycle::HeldForUpdate),
    ("^", Lifecycle::Updating),
    ("#", Lifecycle::HeldForRemoval { revivable: true }),
    ("##", Lifecycle::HeldForRemoval { revivable: false }),
    ("†", Lifecycle::Terminating),
    ("", Lifecycle::Active),
];

pub fn revision(letter: char) -> Revision {
    Revision(letter as u32 - 'A' as u32)
}

pub fn parse(text: &str) -> Vec<Unit> {
    let repeated = |word| {
        let (count, unit) = split_number(word);
        std::iter::repeat_n(parse_unit(unit), count.unwrap_or(1) as usize)
    };
    text.split_whitespace().flat_map(repeated).collect()
}

fn parse_unit(word: &str) -> Unit {
    let (index, marks) = split_number(&word[1..]);
    let (mark, health) = HEALTH.into_iter().find(|(mark, _)| marks.starts_with(mark)).unwrap();
    let (_, lifecycle) =
        LIFECYCLE.into_iter().find(|(rest, _)| *rest == &marks[mark.len()..]).expect(word);
    let unit = Unit::new(revision(word.chars().next().unwrap()), health);
    Unit { index: index.unwrap_or(0), lifecycle, ..unit }
}

fn split_number(word: &str) -> (Option<u32>, &str) {
    let rest = word.trim_start_matches(|c: char| c.is_ascii_digit());
    (word[..word.len() - rest.len()].parse().ok(), rest)
}

pub fn show_units(identity: Identity, units: &[Unit]) -> String {
    units.iter().map(|unit| show_unit(identity, unit)).collect::<Vec<_>>().join(" ")
}

pub fn show_unit(identity: Identity, unit: &Unit) -> String {
    let name = name(unit.revision, (identity == Identity::Ordinal).then_some(unit.index));
    format!("{name}{}{}", mark(&HEALTH, unit.health), mark(&LIFECYCLE, unit.lifecycle))
}

fn mark<T: PartialEq>(marks: &[(&'static str, T)], wanted: T) -> &'static str {
    marks.iter().find(|(_, value)| *value == wanted).unwrap().0
}

fn name(revision: Revision, index: Option<u32>) -> String {
    let letter = char::from_u32('A' as u32 + revision.0).unwrap();
    format!("{letter}{}", index.map(|index| index.to_string()).unwrap_or_default())
}

/// The actions of a plan, with runs counted, or else its verdict.
pub fn show_plan(identity: Identity, units: &[Unit], plan: &Plan) -> String {
    let show = |unit: usize| show_unit(identity, &units[unit]);
    if plan.actions.is_empty() {
        return show_verdict(plan.verdict, plan.verdict.unit().map(show).unwrap_or_default());
    }
    let actions = plan.actions.iter().map(|action| match *action {
        Action::Create { revision, index, .. } => ('+', name(revision, index)),
        Action::Remove { unit, .. } => ('-', show(unit)),
        Action::UpdateInPlace { unit, .. } => ('^', show(unit)),
        Action::Revive { unit, .. } => ('<', show(unit)),
    });
    let actions: Vec<_> = actions.collect();
    let runs = actions.chunk_by(PartialEq::eq).map(|run| match (&run[0], run.len()) {
        ((verb, unit), 1) => format!("{verb}{unit}"),
        ((verb, unit), count) => format!("{verb}{count}{unit}"),
    });
    runs.collect::<Vec<_>>().join(" ")
}

fn show_verdict(verdict: Verdict, unit: String) -> String {
    match verdict {
        Verdict::Waiting(Wait::MinReady { .. }) => format!("Waiting for {unit} to mature"),
        Verdict::Waiting(_) => format!("Waiting for {unit}"),
        Verdict::Held(Hold::Paused) => "Paused".into(),
        Verdict::Held(_) => format!("Held by {unit}"),
        Verdict::Blocked(Blocker::NoRoom { remedy, .. }) => format!("Blocked: {remedy:?}"),
        Verdict::Blocked(Blocker::NotInPlace { .. }) => format!("Blocked by {unit}"),
        Verdict::Progressing | Verdict::Done => format!("{verdict:?}"),
    }
}
