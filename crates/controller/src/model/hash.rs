use serde_json::Value;

/// The first so many hex digits of a hash. Children and pods are named by it, so it must not change.
pub fn short_hash(value: &Value, length: usize) -> String {
    sha1_smol::Sha1::from(value.to_string()).digest().to_string().chars().take(length).collect()
}
