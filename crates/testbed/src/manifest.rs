//! YAML manifests as untyped JSON.

use anyhow::Result;
use serde_json::Value;

/// The objects of a YAML stream, read as `kubectl` reads them.
pub fn parse(yaml: &str) -> Result<Vec<Value>> {
    let options = serde_saphyr::options! { legacy_octal_numbers: true };
    let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(yaml, options)?;
    Ok(documents.into_iter().filter(Value::is_object).collect())
}

/// The elements of a list that may be absent.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
