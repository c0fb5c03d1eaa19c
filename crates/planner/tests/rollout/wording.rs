//! What users read.

use tidegate_planner::{Blocker, Remedy, Verdict};

#[test]
fn blocked_says_what_to_change() {
    let says = |remedy| Verdict::Blocked(Blocker::NoRoom { unit: 0, remedy }).to_string();
    assert_eq!(says(Remedy::AddRoom), "no room; add capacity or change the template");
    assert_eq!(
        says(Remedy::RaiseMaxUnavailable { to: 2 }),
        "no room; add capacity or change the template, or raise maxUnavailable to 2"
    );
    assert_eq!(
        says(Remedy::AllowDowntime { max_unavailable: Some(1) }),
        "no room; add capacity or change the template, or accept downtime: \
         set the surge-first timeout and raise maxUnavailable to 1"
    );
}
