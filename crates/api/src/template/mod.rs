//! Pod and claim templates, held as the JSON that the user wrote.
//!
//! Typed templates would drop fields that are newer than our types.

mod check;
mod meaning;

use std::borrow::Cow;

use internment::ArcIntern;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub(crate) use check::{check_claims, check_pod};
pub(crate) use meaning::pull_policy;
pub use meaning::{first_difference, meaning};

use crate::StringMap;

/// A JSON object with `metadata` and `spec`, or a part of one.
///
/// It is held as text with sorted keys, which takes a fraction of the memory of a tree. Equal
/// templates share that text, as those of a workload and of its revision do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Map<String, Value>", into = "Value")]
pub struct Template(ArcIntern<Box<str>>);

impl From<Map<String, Value>> for Template {
    fn from(fields: Map<String, Value>) -> Self {
        Self(ArcIntern::new(Value::Object(fields).to_string().into()))
    }
}

impl From<Template> for Value {
    fn from(template: Template) -> Self {
        template.to_value()
    }
}

impl Default for Template {
    fn default() -> Self {
        Map::new().into()
    }
}

/// One field of a template, read without building the others.
#[derive(Default, Deserialize)]
struct MetadataOnly {
    #[serde(default)]
    metadata: Value,
}

impl Template {
    /// Always an object.
    pub fn to_value(&self) -> Value {
        Value::Object(self.fields())
    }

    pub fn name(&self) -> String {
        self.metadata()["name"].as_str().unwrap_or_default().into()
    }

    pub fn labels(&self) -> StringMap {
        strings(&self.metadata()["labels"])
    }

    pub fn annotations(&self) -> StringMap {
        strings(&self.metadata()["annotations"])
    }

    pub fn finalizers(&self) -> Vec<String> {
        items(&self.metadata()["finalizers"])
            .iter()
            .filter_map(Value::as_str)
            .map(Into::into)
            .collect()
    }

    /// A copy of the spec. It is always an object, so indexing it mutably cannot panic.
    pub fn spec(&self) -> Value {
        self.fields().remove("spec").filter(Value::is_object).unwrap_or_else(|| json!({}))
    }

    /// This pod template with a volume for each claim template, in place of any of that name.
    /// The claims are named `<claim>-<pod>`.
    pub fn with_claims(&self, claims: &[Self], pod: &str) -> Self {
        if claims.is_empty() {
            return self.clone();
        }
        let mut spec = self.spec();
        let mounted = claims.iter().map(|claim| {
            json!({
                "name": claim.name(),
                "persistentVolumeClaim": { "claimName": claim.claim_name(pod) },
            })
        });
        let is_replaced =
            |volume: &Value| claims.iter().any(|claim| volume["name"] == claim.name());
        // The user's volumes keep their positions, which errors refer to.
        let kept = items(&spec["volumes"]).iter().filter(|volume| !is_replaced(volume)).cloned();
        spec["volumes"] = kept.chain(mounted).collect();
        self.with_spec(spec)
    }

    pub fn with_spec(&self, spec: Value) -> Self {
        let mut fields = self.fields();
        fields.insert("spec".into(), spec);
        fields.into()
    }

    /// The name of the claim that this claim template gives `pod`.
    pub fn claim_name(&self, pod: &str) -> String {
        format!("{}-{pod}", self.name())
    }

    fn fields(&self) -> Map<String, Value> {
        serde_json::from_str(&self.0).unwrap_or_default()
    }

    fn metadata(&self) -> Value {
        serde_json::from_str::<MetadataOnly>(&self.0).unwrap_or_default().metadata
    }
}

impl JsonSchema for Template {
    fn schema_name() -> Cow<'static, str> {
        "Template".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true })
    }
}

/// The items of a list; none of anything else.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A pod spec's containers, then its init containers. Each is an object.
pub fn containers_mut(spec: &mut Value) -> impl Iterator<Item = &mut Value> {
    let fields = spec.as_object_mut().into_iter().flatten();
    let mut lists: Vec<_> =
        fields.filter(|(key, _)| matches!(key.as_str(), "containers" | "initContainers")).collect();
    lists.sort_by_key(|(key, _)| *key != "containers");
    lists
        .into_iter()
        .filter_map(|(_, list)| list.as_array_mut())
        .flatten()
        .filter(|c| c.is_object())
}

/// Go reads a null in a map of strings as the empty string.
fn strings(map: &Value) -> StringMap {
    let entries = map.as_object().into_iter().flatten();
    entries.map(|(key, value)| (key.clone(), value.as_str().unwrap_or_default().into())).collect()
}

/// Whether the field `key` of the object that stands under `parent` holds a quantity.
fn is_quantity(parent: &str, key: &str) -> bool {
    matches!(
        (parent, key),
        ("requests" | "limits" | "overhead", _)
            | ("emptyDir", "sizeLimit")
            | ("resourceFieldRef", "divisor")
    )
}
