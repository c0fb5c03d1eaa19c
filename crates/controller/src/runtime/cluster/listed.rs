use std::{borrow::Cow, collections::BTreeMap};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{OwnerReference, Time};
use kube::core::{
    ApiResource, DynamicObject, DynamicResourceScope, ObjectMeta, Resource, TypeMeta,
};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use tidegate_api::StringMap;
use tracing::warn;

/// An object from a list or a watch. Decoding is most of the operator's work, and most of a pod is
/// its managedFields, so this skips all that no record reads. The rest stays text until it is
/// needed, as a tree takes ten times the memory, and a list holds a page of objects at once.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Wire")]
pub struct Listed {
    types: Option<TypeMeta>,
    pub metadata: ObjectMeta,
    parts: [(&'static str, Unparsed); 4],
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Wire {
    api_version: Option<String>,
    kind: Option<String>,
    metadata: Metadata,
    spec: Unparsed,
    status: Unparsed,
    data: Unparsed,
    revision: Unparsed,
}

/// Parsed apart from the rest. The API server stores JSON that is nested more deeply than
/// serde_json reads, and one such object would otherwise fail the list for every workload.
type Unparsed = Option<Box<RawValue>>;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    name: Option<String>,
    generate_name: Option<String>,
    namespace: Option<String>,
    uid: Option<String>,
    resource_version: Option<String>,
    generation: Option<i64>,
    creation_timestamp: Option<Time>,
    deletion_timestamp: Option<Time>,
    labels: Option<StringMap>,
    annotations: Option<StringMap>,
    finalizers: Option<Vec<String>>,
    owner_references: Option<Vec<OwnerReference>>,
}

impl From<Wire> for Listed {
    fn from(Wire { api_version, kind, metadata, spec, status, data, revision }: Wire) -> Self {
        let metadata = ObjectMeta {
            name: metadata.name,
            generate_name: metadata.generate_name,
            namespace: metadata.namespace,
            uid: metadata.uid,
            resource_version: metadata.resource_version,
            generation: metadata.generation,
            creation_timestamp: metadata.creation_timestamp,
            deletion_timestamp: metadata.deletion_timestamp,
            labels: metadata.labels,
            annotations: metadata.annotations,
            finalizers: metadata.finalizers,
            owner_references: metadata.owner_references,
            ..ObjectMeta::default()
        };
        let parts = [("spec", spec), ("status", status), ("data", data), ("revision", revision)];
        let types = api_version.zip(kind).map(|(api_version, kind)| TypeMeta { api_version, kind });
        Self { types, metadata, parts }
    }
}

impl Listed {
    pub fn parse(self) -> DynamicObject {
        self.parse_without(&[])
    }

    /// Leaves these fields of the spec out.
    pub fn parse_without(self, unread: &[&str]) -> DynamicObject {
        let Self { types, metadata, parts } = self;
        let data = parts.map(|(field, part)| {
            let text = part.as_deref().map_or("null", RawValue::get);
            let parsed = match field {
                "spec" if !unread.is_empty() => fields_except(text, unread),
                _ => serde_json::from_str(text),
            };
            let ObjectMeta { namespace, name, .. } = &metadata;
            let parsed = parsed.inspect_err(|error| {
                warn!(namespace, name, field, %error, "ignoring a field that cannot be read");
            });
            (field, parsed.unwrap_or_default())
        });
        DynamicObject { types, metadata, data: Value::from_iter(data) }
    }
}

fn fields_except(object: &str, unread: &[&str]) -> serde_json::Result<Value> {
    let fields: Option<BTreeMap<String, &RawValue>> = serde_json::from_str(object)?;
    let read = fields.into_iter().flatten().filter(|(key, _)| !unread.contains(&key.as_str()));
    read.map(|(key, text)| Ok((key, serde_json::from_str::<Value>(text.get())?))).collect()
}

impl Resource for Listed {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::kind(resource)
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::group(resource)
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::version(resource)
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::plural(resource)
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

#[cfg(test)]
mod tests {
    use kube::core::WatchEvent;
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_unread_fields_of_the_spec_are_left_out() {
        let pod = json!({
            "spec": { "containers": [{ "name": "app" }], "nodeName": "a" },
            "status": { "containers": 1 },
        });
        let listed: Listed = serde_json::from_str(&pod.to_string()).unwrap();
        let read = listed.parse_without(&["containers"]).data;
        assert_eq!((&read["spec"], &read["status"]), (&json!({ "nodeName": "a" }), &pod["status"]));
    }

    #[test]
    fn a_field_that_is_nested_too_deeply_is_left_out_and_the_rest_is_read() {
        let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
        for field in ["spec", "status", "data"] {
            let object = json!({ "metadata": { "name": "a" }, "revision": 7, field: deep });
            let event = format!(r#"{{"type":"ADDED","object":{object}}}"#);
            let Ok(WatchEvent::Added(listed)) = serde_json::from_str(&event) else {
                panic!("{field} spoilt the event")
            };
            let read = Listed::parse(listed);
            assert_eq!(read.metadata.name.as_deref(), Some("a"));
            assert_eq!((&read.data[field], &read.data["revision"]), (&Value::Null, &json!(7)));
        }
    }
}
