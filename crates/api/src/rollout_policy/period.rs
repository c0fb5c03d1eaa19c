use std::{borrow::Cow, fmt, time::Duration};

use jiff::SignedDuration;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Whole seconds, written as `90s`, `5m` or `1h30m`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "String")]
pub struct Period(u32);

impl Period {
    pub const ZERO: Self = Self(0);

    pub const fn from_seconds(seconds: u32) -> Self {
        Self(seconds)
    }

    pub(super) fn minutes<const MINUTES: u32>() -> Self {
        Self(MINUTES * 60)
    }

    pub fn seconds(self) -> u32 {
        self.0
    }

    pub fn duration(self) -> Duration {
        Duration::from_secs(self.0.into())
    }

    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    /// The least whole number of `intervals` that is as long.
    #[must_use]
    pub fn rounded_up_to(self, interval: Self) -> Self {
        Self(self.0.checked_next_multiple_of(interval.0).unwrap_or(self.0))
    }
}

impl TryFrom<Value> for Period {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let parsed = value.as_str().and_then(|text| text.parse::<SignedDuration>().ok());
        let whole = parsed.filter(|it| it.subsec_nanos() == 0);
        whole.and_then(|it| it.as_secs().try_into().ok()).map(Self).ok_or_else(|| {
            format!(
                "must be whole seconds, minutes or hours, such as 90s, 5m or 1h30m, not {value}"
            )
        })
    }
}

impl From<Period> for String {
    fn from(period: Period) -> Self {
        period.to_string()
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:#}", SignedDuration::from_secs(self.0.into())).replace(' ', ""))
    }
}

impl JsonSchema for Period {
    fn schema_name() -> Cow<'static, str> {
        "Period".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string" })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn it_reads_what_it_prints_and_refuses_what_has_no_unit() {
        for (text, seconds) in
            [("0s", 0), ("45s", 45), ("5m", 300), ("1h30m", 5400), ("48h", 172_800)]
        {
            assert_eq!(Period::try_from(json!(text)), Ok(Period(seconds)));
            assert_eq!(Period(seconds).to_string(), text);
        }
        assert_eq!(Period::try_from(json!("1.5h")), Ok(Period(5400)));
        for bad in [json!(60), json!("60"), json!("1d"), json!("-1m"), json!("500ms"), json!("")] {
            assert!(Period::try_from(bad).unwrap_err().contains("such as 90s"));
        }
    }
}
