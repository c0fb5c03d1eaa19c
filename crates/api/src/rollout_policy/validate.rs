use std::collections::BTreeSet;

use serde_json::Value;

use super::{Check, Period, RolloutPolicySpec, query::Query};
use crate::{Amount, FieldError, Findings, decode, names};

const MOST_STEPS: usize = 20;
const MOST_CHECKS: usize = 20;
const MOST_QUERY_BYTES: usize = 4096;

/// What admission and `lint` find in a policy.
pub fn validate(policy: &Value) -> Findings {
    let mut findings = Findings::default();
    match decode::<RolloutPolicySpec>("spec", &policy["spec"]) {
        Ok(spec) => spec.check(&mut findings),
        Err(error) => findings.errors.push(error),
    }
    findings
}

/// Its spec, if admission would take it.
pub fn read(policy: &Value) -> Result<RolloutPolicySpec, FieldError> {
    validate(policy).errors.into_iter().next().map_or_else(|| decode("spec", &policy["spec"]), Err)
}

impl RolloutPolicySpec {
    fn check(&self, findings: &mut Findings) {
        if self.selector == Default::default() {
            findings.refuse("spec.selector", "is empty: give matchLabels that the workloads have");
        } else {
            self.selector.check("spec.selector", findings);
        }
        for (path, period) in
            [("spec.interval", self.interval), ("spec.startTimeout", self.start_timeout)]
        {
            if period == Period::ZERO {
                findings.refuse(path, "must be at least 1s");
            }
        }
        if self.max_faulty.exceeds_100_percent() {
            findings.refuse("spec.maxFaulty", "must be at most 100%");
        }
        self.check_steps(findings);

        if self.checks.len() > MOST_CHECKS {
            findings.refuse("spec.checks", format!("may have at most {MOST_CHECKS} checks"));
        }
        let mut seen = BTreeSet::from([Check::BUILT_IN]);
        for (index, check) in self.checks.iter().enumerate() {
            let path = format!("spec.checks[{index}]");
            if !seen.insert(&check.name) {
                findings.refuse(
                    format!("{path}.name"),
                    format!("{:?} is taken: use another", check.name),
                );
            }
            check.check(&path, findings);
        }
    }

    fn check_steps(&self, findings: &mut Findings) {
        if !(1..=MOST_STEPS).contains(&self.steps.len()) {
            let message = format!("must have from 1 to {MOST_STEPS} steps, or be left out");
            findings.refuse("spec.steps", message);
        }
        let mut earlier = Amount::Count(0);
        for (index, step) in self.steps.iter().enumerate() {
            let path = format!("spec.steps[{index}].replicas");
            let is_smaller = match (earlier, step.replicas) {
                (Amount::Count(before), Amount::Count(now))
                | (Amount::Percent(before), Amount::Percent(now)) => now < before,
                (before, _) => before == Amount::Percent(100),
            };
            if step.replicas.is_zero() || step.replicas.exceeds_100_percent() {
                findings.refuse(path, "must be at least 1, or from 1% to 100%");
            } else if is_smaller {
                let message = format!(
                    "must be at least {earlier}: a step counts the earlier ones' replicas too"
                );
                findings.refuse(path, message);
            }
            earlier = step.replicas;
        }
    }
}

impl Check {
    /// The name under which the built-in check is reported.
    pub const BUILT_IN: &str = "faulty-replicas";

    fn check(&self, path: &str, findings: &mut Findings) {
        if !names::is_dns_label(&self.name) {
            let message = "must be at most 63 lower-case letters, digits and '-'";
            findings.refuse(format!("{path}.name"), message);
        }
        if self.query.len() > MOST_QUERY_BYTES {
            let message = format!("is longer than {MOST_QUERY_BYTES} bytes: use a recording rule");
            findings.refuse(format!("{path}.query"), message);
        } else if let Err(message) = Query::parse(&self.query) {
            findings.refuse(format!("{path}.query"), message);
        }
        match (self.min, self.max) {
            (None, None) => findings.refuse(path, "needs a min, a max or both"),
            (Some(min), Some(max)) if min > max => {
                findings.refuse(format!("{path}.min"), format!("must not be above max, {max}"));
            }
            _ => {}
        }
    }

    /// Its bounds, in words.
    pub fn limit(&self) -> String {
        match (self.min, self.max) {
            (Some(min), Some(max)) => format!("from {min} to {max}"),
            (Some(min), None) => format!("at least {min}"),
            (None, max) => format!("at most {}", max.unwrap_or(f64::INFINITY)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn policy(fields: &str) -> Value {
        let mut spec = json!({ "selector": { "matchLabels": { "app": "llm" } } });
        json_patch::merge(&mut spec, &serde_saphyr::from_str(fields).unwrap());
        json!({ "spec": spec })
    }

    #[test]
    fn a_selector_is_enough() {
        let defaulted = json!({
            "selector": { "matchLabels": { "app": "llm" } },
            "steps": [{ "replicas": 1, "soak": "5m", "approval": false }],
            "interval": "1m", "maxFaulty": "10%", "startTimeout": "30m",
            "onFailure": "Rollback", "prePull": true,
        });
        assert_eq!(json!(read(&policy("{}")).unwrap()), defaulted);
    }

    #[test]
    fn a_refusal_names_the_field() {
        let check =
            |fields| format!("checks: [{{ name: errors, query: 'up{{$canary}}', {fields} }}]");
        for (fields, error) in [
            ("selector: null", "spec: missing field `selector`"),
            ("selector: { matchLabels: null }", "spec.selector: is empty"),
            ("step: []", "spec.step: unknown field"),
            ("steps: []", "spec.steps: must have from 1"),
            ("steps: [{ replicas: 0 }]", "spec.steps[0].replicas: must be at least 1"),
            ("steps: [{ replicas: 101% }]", "spec.steps[0].replicas: must be at least 1"),
            (
                "steps: [{ replicas: 50% }, { replicas: 25% }]",
                "spec.steps[1].replicas: must be at least 50%",
            ),
            (
                "steps: [{ replicas: 100% }, { replicas: 3 }]",
                "spec.steps[1].replicas: must be at least 100%",
            ),
            ("steps: [{ replicas: 1, soak: 10 }]", "spec.steps[0].soak: must be whole seconds"),
            ("interval: 0s", "spec.interval: must be at least 1s"),
            ("maxFaulty: 200%", "spec.maxFaulty: must be at most"),
            ("onFailure: rollback", "spec.onFailure: unknown variant"),
            (&check("noData: Pass"), "spec.checks[0]: needs a min"),
            (&check("min: 2, max: 1"), "spec.checks[0].min: must not be above"),
            (&check("max: 1").replace("$canary", ""), "spec.checks[0].query: must select"),
            (&check("max: 1").replace("errors", "Errors"), "spec.checks[0].name: must be"),
            (
                &check("max: 1").replace("errors", Check::BUILT_IN),
                "spec.checks[0].name: \"faulty-replicas\" is taken",
            ),
        ] {
            let found = read(&policy(fields)).unwrap_err().to_string();
            assert!(found.starts_with(error), "{fields}: {found}");
        }
    }
}
