use std::{borrow::Cow, fmt, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// An `int32` that is not negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Count(u32);

impl Count {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);
    pub const MAX: Self = Self(i32::MAX.unsigned_abs());

    /// Saturates at [`Count::MAX`].
    pub fn new(count: impl TryInto<u32>) -> Self {
        count.try_into().map_or(Self::MAX, |count| Self(count).min(Self::MAX))
    }

    pub const fn get(self) -> u32 {
        self.0
    }

    fn checked(count: Option<u64>, written: impl fmt::Display) -> Result<Self, String> {
        let count = count.filter(|&count| count <= Self::MAX.0.into()).map(Self::new);
        count
            .ok_or_else(|| format!("must be a whole number from 0 to {}, not {written}", Self::MAX))
    }
}

impl TryFrom<Value> for Count {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        Self::checked(value.as_u64(), value)
    }
}

impl FromStr for Count {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::checked(text.parse().ok(), format_args!("{text:?}"))
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl JsonSchema for Count {
    fn schema_name() -> Cow<'static, str> {
        "Count".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "integer", "format": "int32", "minimum": 0 })
    }
}

/// A number of replicas, or a percentage of them. How it rounds depends on the field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub enum Amount {
    Count(u32),
    Percent(u32),
}

impl Amount {
    pub fn is_zero(self) -> bool {
        matches!(self, Self::Count(0) | Self::Percent(0))
    }

    pub fn exceeds_100_percent(self) -> bool {
        matches!(self, Self::Percent(101..))
    }
}

impl Default for Amount {
    fn default() -> Self {
        Self::Count(0)
    }
}

impl TryFrom<Value> for Amount {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let Value::String(text) = &value else {
            return Count::try_from(value).map(|count| Self::Count(count.0));
        };
        let percent = text.strip_suffix('%').and_then(|digits| digits.parse::<Count>().ok());
        percent.map(|percent| Self::Percent(percent.0)).ok_or_else(|| {
            format!("must be a number without quotes, or a whole percentage such as \"25%\", not {value}")
        })
    }
}

impl From<Amount> for Value {
    fn from(amount: Amount) -> Self {
        match amount {
            Amount::Count(count) => count.into(),
            Amount::Percent(_) => amount.to_string().into(),
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => write!(f, "{count}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

impl JsonSchema for Amount {
    fn schema_name() -> Cow<'static, str> {
        "Amount".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "x-kubernetes-int-or-string": true })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn amounts_are_numbers_or_whole_percentages() {
        assert_eq!(Amount::try_from(json!(3)), Ok(Amount::Count(3)));
        assert_eq!(Amount::try_from(json!("250%")), Ok(Amount::Percent(250)));
        let malformed = ["3", "%", "2.5%", "-1%", "25 %", "2147483648%"].map(Value::from);
        for value in malformed.into_iter().chain([json!(-1), json!(0.5), json!(1u64 << 31)]) {
            let message = Amount::try_from(value.clone()).unwrap_err();
            assert!(message.ends_with(&format!("not {value}")), "{message}");
        }
    }

    proptest! {
        #[test]
        fn amounts_survive_a_round_trip(number in 0..=Count::MAX.get()) {
            for amount in [Amount::Count(number), Amount::Percent(number)] {
                prop_assert_eq!(Amount::try_from(Value::from(amount)), Ok(amount));
            }
        }
    }
}
