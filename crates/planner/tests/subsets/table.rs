//! The manual's allocation table is true.

use tidegate_planner::Amount;
use tidegate_planner::subsets::{Room, Scheduling, Subset, allocate};

const MANUAL: &str = include_str!("../../../../docs/uniteddeployment.md");

/// Subsets a, b, c and d from such as `3, 25%, -` or `1..2, ..50%`.
pub fn subsets(rules: &str) -> Vec<Subset<'static>> {
    let amount = |text: &str| match text.strip_suffix('%') {
        Some(percent) => Some(Amount::Percent(percent.parse().unwrap())),
        None => text.parse().ok().map(Amount::Count),
    };
    let subset = |(rule, name): (&str, _)| match rule.split_once("..") {
        Some((min, max)) => {
            Subset { name, min: amount(min), max: amount(max), ..Subset::default() }
        }
        None => Subset { name, replicas: amount(rule), ..Subset::default() },
    };
    rules.split(", ").zip(["a", "b", "c", "d"]).map(subset).collect()
}

/// Reads such as `5`, `5 (3 fit)` or `2 (1 unready)`.
fn set_state(subset: &mut Subset, text: &str) {
    let words = Vec::from_iter(text.split([' ', '(', ')']).filter(|word| !word.is_empty()));
    subset.current = words[0].parse().unwrap();
    match words[1..] {
        [] => {}
        [holds, "fit"] => subset.room = Room::Full { holds: holds.parse().unwrap() },
        [unready, "unready"] => subset.unready = unready.parse().unwrap(),
        _ => panic!("cannot read {text:?}"),
    }
}

#[test]
fn the_table_in_the_manual_is_true() {
    let table = MANUAL.lines().skip_while(|line| !line.starts_with("| Total |")).skip(2);
    let rows = Vec::from_iter(table.take_while(|line| line.starts_with('|')));
    assert!(rows.len() > 20, "the table has {} rows", rows.len());
    for row in rows {
        let cells = Vec::from_iter(row.split('|').map(|cell| cell.trim().trim_matches('`')));
        let ["", total, rules, before, result, _, ""] = cells[..] else { panic!("{row}") };
        let (total, scheduling) = match total.split_once(", ") {
            Some((total, "Adaptive")) => (total, Scheduling::Adaptive),
            Some((total, "reserving")) => (total, Scheduling::Reserving),
            _ => (total, Scheduling::Fixed),
        };
        let mut subsets = subsets(rules);
        for (subset, state) in subsets.iter_mut().zip(before.split_terminator(", ")) {
            set_state(subset, state);
        }
        let counts = allocate(total.parse().ok(), scheduling, &subsets);
        assert_eq!(format!("{counts:?}"), format!("[{result}]"), "{row}");
    }
}
