pub(super) fn scenarios() -> Vec<crate::Scenario> {
    vec![]
}
