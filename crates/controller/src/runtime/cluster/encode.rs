/// Spells JSON text as Go does. A ControllerRevision's data is compared as bytes and encoded anew by every
/// patch, so in any other spelling it could never be patched, nor orphaned.
pub fn encode_as_go(json: &str) -> Vec<u8> {
    let mut text = json.to_owned();
    for escaped in ['<', '>', '&', '\u{2028}', '\u{2029}'] {
        if text.contains(escaped) {
            text = text.replace(escaped, &format!("\\u{:04x}", u32::from(escaped)));
        }
    }
    text.into_bytes()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keys_are_sorted_and_markup_is_escaped() {
        let encoded = encode_as_go(&json!({ "b": "x && y > z\u{2028}", "a": 1 }).to_string());
        assert_eq!(encoded, br#"{"a":1,"b":"x \u0026\u0026 y \u003e z\u2028"}"#);
    }
}
