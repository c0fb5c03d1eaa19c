use serde::de::DeserializeOwned;
use serde_json::Value;

/// What is wrong with one field, and how to mend it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {message}")]
pub struct FieldError {
    pub path: String,
    pub message: String,
}

impl FieldError {
    pub fn new(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self { path: path.into(), message: message.into() }
    }
}

/// The outcome of validation. Any error refuses the object.
#[derive(Debug, Default)]
pub struct Findings {
    pub errors: Vec<FieldError>,
    pub warnings: Vec<String>,
    /// New or edited templates that passed the local checks. Only a cluster can check the rest.
    pub templates: Vec<ChangedTemplate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemplateKind {
    Pod,
    Claim,
}

/// A template, and where it stands in the object.
#[derive(Clone, Debug, PartialEq)]
pub struct ChangedTemplate {
    pub kind: TemplateKind,
    pub path: String,
    pub template: Value,
}

impl Findings {
    pub fn refuse(&mut self, path: impl Into<String>, message: impl Into<String>) {
        self.errors.push(FieldError::new(path, message));
    }
}

/// Decodes the value that stands at `path`. An error names the field below it.
pub fn decode<T: DeserializeOwned>(path: &str, value: &Value) -> Result<T, FieldError> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let path = match error.path().iter().next() {
            Some(_) => format!("{path}.{}", error.path()),
            None => path.to_owned(),
        };
        FieldError::new(path, error.inner().to_string())
    })
}
