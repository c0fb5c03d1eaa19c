//! The CustomResourceDefinitions, generated from the types.

use kube::{CustomResourceExt, core::schema::StructuralSchemaRewriter};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Value, json};

use crate::{json::text, rollout_policy::Release};

pub fn of<K: CustomResourceExt>() -> Value {
    generate::<K>(None)
}

/// With `status.memory`, which the released status types cannot have as a field.
pub fn with_memory<K: CustomResourceExt, Memory: JsonSchema>() -> Value {
    generate::<K>(Some(schema_of::<Memory>()))
}

/// Without the printer columns and status fields that only workloads have.
pub fn plain<K: CustomResourceExt>() -> Value {
    let mut crd = json!(K::crd());
    let fields = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
    keep_unknown_fields(&mut fields["spec"]);
    drop_nulls(&mut fields["spec"]);
    drop_defaults(&mut fields["status"]);
    crd
}

fn generate<K: CustomResourceExt>(memory: Option<Value>) -> Value {
    let mut crd = plain::<K>();
    let version = &mut crd["spec"]["versions"][0];
    if let Some(columns) = version["additionalPrinterColumns"].as_array_mut() {
        columns.extend(["Verdict", "Message"].map(|name| {
            let path = format!(".status.rollout.{}", name.to_lowercase());
            json!({ "name": name, "type": "string", "jsonPath": path, "priority": 1 })
        }));
    }
    let status = &mut version["schema"]["openAPIV3Schema"]["properties"]["status"]["properties"];
    if let Some(memory) = memory {
        status["memory"] = memory;
    }
    // The released type of `rollout` cannot have it as a field.
    status["rollout"]["properties"]["release"] = schema_of::<Release>();
    crd
}

/// For a part of a status.
fn schema_of<T: JsonSchema>() -> Value {
    let inlined = SchemaSettings::openapi3().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let generator = inlined.with_transform(StructuralSchemaRewriter).into_generator();
    let mut schema = generator.into_root_schema_for::<T>();
    schema.remove("title");
    let mut schema = schema.into();
    drop_defaults(&mut schema);
    schema
}

/// Has `kubectl explain` name the annotations, which no schema can describe.
pub fn with_annotations(mut crd: Value, annotations: &[&str]) -> Value {
    let description = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"];
    *description = format!(
        "{} Further settings are annotations, which tidegate's docs/reference.md describes: {}.",
        text(description),
        annotations.join(", ")
    )
    .into();
    crd
}

/// The API server prunes before admission, which could then not refuse a misplaced field.
fn keep_unknown_fields(schema: &mut Value) {
    if let Some(fields) = schema.as_object_mut().filter(|s| s.contains_key("properties")) {
        fields.remove("additionalProperties");
        fields.insert("x-kubernetes-preserve-unknown-fields".into(), true.into());
    }
    subschemas(schema).for_each(keep_unknown_fields);
}

/// The API server reads a null as a missing field, unless the field is nullable.
fn drop_nulls(schema: &mut Value) {
    if let Some(fields) = schema.as_object_mut() {
        fields.remove("nullable");
    }
    if let Some(Value::Array(variants)) = schema.get_mut("enum") {
        variants.retain(|variant| !variant.is_null());
    }
    subschemas(schema).for_each(drop_nulls);
}

/// A status holds only what the controller wrote.
fn drop_defaults(schema: &mut Value) {
    if let Some(fields) = schema.as_object_mut() {
        fields.remove("default");
    }
    subschemas(schema).for_each(drop_defaults);
}

fn subschemas(schema: &mut Value) -> impl Iterator<Item = &mut Value> {
    schema.as_object_mut().into_iter().flatten().flat_map(|(keyword, value)| {
        match keyword.as_str() {
            "items" => vec![value],
            "properties" => {
                value.as_object_mut().into_iter().flat_map(|p| p.values_mut()).collect()
            }
            _ => vec![],
        }
    })
}

/// The first status field of `ours` that the `installed` definition would prune.
pub fn pruned_status_field(version: &str, ours: &Value, installed: &Value) -> Option<String> {
    let status = |crd: &Value| {
        let versions = crate::template::items(&crd["spec"]["versions"]);
        let served = versions.iter().find(|served| served["name"] == version);
        served
            .map_or(Value::Null, |v| v["schema"]["openAPIV3Schema"]["properties"]["status"].clone())
    };
    first_pruned("status", &status(ours), &status(installed))
}

fn first_pruned(path: &str, ours: &Value, installed: &Value) -> Option<String> {
    if installed.is_null() {
        return Some(path.to_owned());
    }
    if let Some(items) = ours.get("items") {
        return first_pruned(path, items, &installed["items"]);
    }
    let keeps_unknown = installed["x-kubernetes-preserve-unknown-fields"] == true;
    let mut fields = ours["properties"].as_object().into_iter().flatten();
    fields.find_map(|(name, ours)| match &installed["properties"][name] {
        Value::Null if keeps_unknown => None,
        theirs => first_pruned(&format!("{path}.{name}"), ours, theirs),
    })
}
