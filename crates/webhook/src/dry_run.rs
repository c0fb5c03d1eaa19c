//! The second check of a template: the API server's own, by a dry-run create of a `PodTemplate`.

use std::time::Duration;

use axum::http::{Request, header::CONTENT_TYPE};
use kube::{Client, core::Status};
use serde_json::json;
use tidegate_api::{ChangedTemplate, FieldError, TemplateKind};
use tokio::time::timeout;

const TIME_LIMIT: Duration = Duration::from_secs(3);

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Valid,
    Invalid(Vec<FieldError>),
    /// The API server gave no opinion. Holds the warning for the user.
    Unchecked(String),
}

pub struct DryRun {
    client: Client,
    url: String,
}

impl DryRun {
    /// A template is valid or not wherever it stands, so all go to one `namespace`. That needs no
    /// rights elsewhere, and keeps a caller's input out of the URL.
    pub fn new(client: Client, namespace: &str) -> Self {
        let query = "dryRun=All&fieldValidation=Strict";
        Self { client, url: format!("/api/v1/namespaces/{namespace}/podtemplates?{query}") }
    }

    pub async fn check(&self, changed: &ChangedTemplate) -> Verdict {
        let path = &changed.path;
        match timeout(TIME_LIMIT, self.create(changed)).await {
            Ok(Ok(_)) => Verdict::Valid,
            Ok(Err(kube::Error::Api(status))) => judge(changed, &status),
            Ok(Err(error)) => unchecked(path, &error.to_string()),
            Err(_) => unchecked(path, &format!("no answer within {TIME_LIMIT:?}")),
        }
    }

    /// Built by hand because `PostParams` cannot ask for strict field validation.
    async fn create(&self, changed: &ChangedTemplate) -> kube::Result<String> {
        let template = match changed.kind {
            TemplateKind::Pod => changed.template.clone(),
            TemplateKind::Claim => json!({ "spec": {
                "containers": [{ "name": "none", "image": "none" }],
                "volumes": [{ "name": "claim", "ephemeral": { "volumeClaimTemplate": changed.template } }],
            } }),
        };
        let body = json!({
            "apiVersion": "v1",
            "kind": "PodTemplate",
            "metadata": { "name": "tidegate-dry-run" },
            "template": template,
        });
        let request = Request::post(&self.url)
            .header(CONTENT_TYPE, "application/json")
            .body(body.to_string().into_bytes())
            .map_err(kube::Error::HttpError)?;
        self.client.request_text(request).await
    }
}

fn judge(changed: &ChangedTemplate, status: &Status) -> Verdict {
    let errors = match status.code {
        400 => decoding_errors(changed, &status.message),
        422 => field_errors(changed, status),
        _ => Vec::new(),
    };
    if errors.is_empty() {
        unchecked(&changed.path, &status.message)
    } else {
        Verdict::Invalid(errors)
    }
}

fn field_errors(changed: &ChangedTemplate, status: &Status) -> Vec<FieldError> {
    (status.details.iter().flat_map(|details| &details.causes))
        .filter_map(|cause| Some(FieldError::new(relocate(changed, &cause.field)?, &cause.message)))
        .collect()
}

/// The API server reports these only as text.
fn decoding_errors(changed: &ChangedTemplate, message: &str) -> Vec<FieldError> {
    let Some((_, reason)) = message.split_once("cannot be handled as a PodTemplate: ") else {
        return Vec::new();
    };
    let unknown: Vec<_> = (reason.split("unknown field \"").skip(1))
        .filter_map(|rest| relocate(changed, rest.split_once('"')?.0))
        .map(|field| FieldError::new(field, "unknown field; check its spelling and indentation"))
        .collect();
    if unknown.is_empty() { vec![FieldError::new(&changed.path, reason)] } else { unknown }
}

/// Turns a field of the `PodTemplate` into that of the user's template.
fn relocate(changed: &ChangedTemplate, field: &str) -> Option<String> {
    let place = match changed.kind {
        TemplateKind::Pod => "template",
        TemplateKind::Claim => "template.spec.volumes[0].ephemeral.volumeClaimTemplate",
    };
    field.strip_prefix(place).map(|below| format!("{}{below}", changed.path))
}

/// The API server drops a warning that holds a control character.
fn unchecked(path: &str, reason: &str) -> Verdict {
    let warning = format!("{path} was not checked by the API server: {reason}");
    Verdict::Unchecked(warning.replace(char::is_control, " "))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATH: &str = "spec.leaderWorkerTemplate.workerTemplate";
    const UNDECODABLE: &str = r#"PodTemplate in version "v1" cannot be handled as a PodTemplate"#;

    fn workers() -> ChangedTemplate {
        ChangedTemplate { kind: TemplateKind::Pod, path: PATH.into(), template: json!({}) }
    }

    fn refused_fields(status: serde_json::Value) -> Vec<String> {
        match judge(&workers(), &serde_json::from_value(status).unwrap()) {
            Verdict::Invalid(errors) => errors.into_iter().map(|error| error.path).collect(),
            verdict => panic!("not refused: {verdict:?}"),
        }
    }

    #[test]
    fn a_field_error_is_moved_to_the_users_path() {
        let cause =
            json!({ "field": "template.spec.containers[0].name", "message": "Required value" });
        let fields = refused_fields(json!({ "code": 422, "details": { "causes": [cause] } }));
        assert_eq!(fields, [format!("{PATH}.spec.containers[0].name")]);
    }

    #[test]
    fn each_unknown_field_is_named() {
        let message = format!(
            r#"{UNDECODABLE}: strict decoding error: unknown field "template.spec.a", unknown field "template.b""#
        );
        let fields = refused_fields(json!({ "code": 400, "message": message }));
        assert_eq!(fields, [format!("{PATH}.spec.a"), format!("{PATH}.b")]);
    }

    #[test]
    fn a_value_that_cannot_be_decoded_refuses_the_template() {
        let message = format!("{UNDECODABLE}: json: cannot unmarshal string into Go struct field");
        assert_eq!(refused_fields(json!({ "code": 400, "message": message })), [PATH]);
    }

    #[test]
    fn any_other_failure_only_warns() {
        for code in [400, 403, 422, 429, 500] {
            let status = Status::failure("denied by\npolicy", "").with_code(code);
            let warning = format!("{PATH} was not checked by the API server: denied by policy");
            assert_eq!(judge(&workers(), &status), Verdict::Unchecked(warning));
        }
    }
}
