//! Editing JSON whose shape is the user's, and so cannot be trusted to index into.

use serde_json::{Map, Value, json};

use crate::template::items;

/// The value at `path`. Whatever is in the way and is not an object becomes one.
pub fn entry<'a>(root: &'a mut Value, path: &[&str]) -> &'a mut Value {
    path.iter().fold(root, |parent, key| {
        if !parent.is_object() {
            *parent = json!({});
        }
        &mut parent[key]
    })
}

/// Adds to the list at `path`, which need not exist.
pub fn append(root: &mut Value, path: &[&str], more: impl IntoIterator<Item = Value>) {
    let all = Vec::from_iter(items(at(root, path)).iter().cloned().chain(more));
    if !all.is_empty() {
        *entry(root, path) = all.into();
    }
}

/// Sets the value at `path`. Null removes it, and makes no parent for it.
pub fn set(root: &mut Value, path: &[&str], value: Value) {
    match path {
        _ if *at(root, path) == value => {}
        [parents @ .., field] if value.is_null() => {
            entry(root, parents).as_object_mut().and_then(|fields| fields.remove(*field));
        }
        _ => *entry(root, path) = value,
    }
}

/// The value at `path`, or null.
pub fn at<'a>(root: &'a Value, path: &[&str]) -> &'a Value {
    path.iter().fold(root, |parent, key| &parent[key])
}

/// A merge patch that sets all of `new`, and removes what only `old` has.
pub fn merge_patch(old: &Value, new: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (old, new) else { return new.clone() };
    let mut patch = Map::from_iter(old.keys().map(|key| (key.clone(), Value::Null)));
    for (key, value) in new {
        patch.insert(key.clone(), merge_patch(old.get(key).unwrap_or(&Value::Null), value));
    }
    patch.into()
}

/// The text of a string, or "" for any other value.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_made_through_anything() {
        let mut root = json!({ "a": "text" });
        append(&mut root, &["a", "b"], [json!(1)]);
        append(&mut root, &["a", "b"], [json!(2)]);
        assert_eq!(root, json!({ "a": { "b": [1, 2] } }));
    }
}
