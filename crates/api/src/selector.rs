use kube::core::{Expression, Selector, SelectorExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Findings, StringMap, names};

/// A label selector. Unlike the core type, it refuses a misspelt field or operator.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct LabelSelector {
    #[serde(default, skip_serializing_if = "StringMap::is_empty")]
    pub match_labels: StringMap,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    match_expressions: Vec<Requirement>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Requirement {
    key: String,
    operator: Operator,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl LabelSelector {
    /// The form that matches labels and prints as a query.
    pub fn compile(&self) -> Selector {
        let equalities =
            self.match_labels.clone().into_iter().map(|(k, v)| Expression::Equal(k, v));
        equalities.chain(self.match_expressions.iter().map(Requirement::compile)).collect()
    }

    /// Checks that this is a well-formed selector that does not select everything.
    pub(crate) fn check(&self, path: &str, findings: &mut Findings) {
        if *self == Self::default() {
            findings.refuse(path, "is empty: give matchLabels that the template's labels match");
        }
        for (key, value) in &self.match_labels {
            check_label(&format!("{path}.matchLabels"), key, [value], findings);
        }
        for (index, Requirement { key, operator, values }) in
            self.match_expressions.iter().enumerate()
        {
            let path = format!("{path}.matchExpressions[{index}]");
            check_label(&path, key, values, findings);
            if matches!(operator, Operator::In | Operator::NotIn) == values.is_empty() {
                findings
                    .refuse(path, "In and NotIn need values; Exists and DoesNotExist take none");
            }
        }
    }

    /// Checks that this selects the labels that stand at `path`.
    pub(crate) fn check_selects(&self, path: &str, labels: &StringMap, findings: &mut Findings) {
        let selector = self.compile();
        if !selector.matches(labels) {
            let selector = selector.to_string();
            findings
                .refuse(path, format!("do not match the selector {selector:?}: add its labels"));
        }
    }
}

impl Requirement {
    fn compile(&self) -> Expression {
        let (key, values) = (self.key.clone(), self.values.iter().cloned().collect());
        match self.operator {
            Operator::In => Expression::In(key, values),
            Operator::NotIn => Expression::NotIn(key, values),
            Operator::Exists => Expression::Exists(key),
            Operator::DoesNotExist => Expression::DoesNotExist(key),
        }
    }
}

pub(crate) fn check_label<'a>(
    path: &str,
    key: &str,
    values: impl IntoIterator<Item = &'a String>,
    findings: &mut Findings,
) {
    const RULE: &str = "use at most 63 letters, digits, '-', '_' and '.'";
    if !names::is_label_key(key) {
        findings
            .refuse(path, format!("{key:?} is not a label key: after an optional domain, {RULE}"));
    }
    for value in values.into_iter().filter(|value| !names::is_label_value(value)) {
        findings.refuse(path, format!("{value:?} is not a label value: {RULE}"));
    }
}
