//! Editing JSON whose shape is the user's, and so cannot be trusted to index into.

use serde_json::{Value, json};
use tidegate_api::template::items;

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
    let list = entry(root, path);
    *list = items(list).iter().cloned().chain(more).collect();
}

/// Encodes as Go does. A ControllerRevision's data is compared as bytes and encoded anew by every
/// patch, so in any other spelling it could never be patched, nor orphaned.
pub fn encode_as_go(value: &Value) -> Vec<u8> {
    let mut text = value.to_string();
    for escaped in ['<', '>', '&', '\u{2028}', '\u{2029}'] {
        if text.contains(escaped) {
            text = text.replace(escaped, &format!("\\u{:04x}", u32::from(escaped)));
        }
    }
    text.into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_sorted_and_markup_is_escaped() {
        let encoded = encode_as_go(&json!({ "b": "x && y > z\u{2028}", "a": 1 }));
        assert_eq!(encoded, br#"{"a":1,"b":"x \u0026\u0026 y \u003e z\u2028"}"#);
    }

    #[test]
    fn a_path_is_made_through_anything() {
        let mut root = json!({ "a": "text" });
        append(&mut root, &["a", "b"], [json!(1)]);
        append(&mut root, &["a", "b"], [json!(2)]);
        assert_eq!(root, json!({ "a": { "b": [1, 2] } }));
    }
}
