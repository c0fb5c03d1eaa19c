//! One admission request, and the answer to it.

use futures::future::join_all;
use kube::core::{
    ApiResource, DynamicObject, Status,
    admission::{AdmissionRequest, AdmissionResponse, AdmissionReview, Operation},
    response::{StatusCause, StatusDetails, reason},
};
use serde_json::{Value, json};
use tidegate_api::{FieldError, Findings, kinds, kinds::KindInfo, protection};

use crate::dry_run::{DryRun, Verdict};

/// A request that the chart's webhook rules would never send.
#[derive(Debug, thiserror::Error)]
pub enum Unexpected {
    #[error("the review holds no object")]
    NoObject,
    #[error("tidegate does not serve {0}")]
    Kind(String),
}

pub struct Review {
    pub kind: &'static KindInfo,
    name: String,
    operation: Operation,
    /// For a deletion, the object as stored.
    object: Value,
    old_object: Option<Value>,
    /// Admits, until something is found.
    response: AdmissionResponse,
}

impl TryFrom<AdmissionReview<DynamicObject>> for Review {
    type Error = Unexpected;

    fn try_from(review: AdmissionReview<DynamicObject>) -> Result<Self, Unexpected> {
        let request: AdmissionRequest<_> = review.try_into().map_err(|_| Unexpected::NoObject)?;
        let response = AdmissionResponse::from(&request);
        let gvk = request.kind;
        let kind = kinds::of(&gvk.api_version(), &gvk.kind).ok_or(Unexpected::Kind(gvk.kind))?;
        let object = match request.operation {
            Operation::Delete => request.old_object.as_ref(),
            _ => request.object.as_ref(),
        };
        Ok(Self {
            kind,
            name: request.name,
            operation: request.operation,
            object: json!(object.ok_or(Unexpected::NoObject)?),
            old_object: request.old_object.map(|old| json!(old)),
            response,
        })
    }
}

impl Review {
    pub fn apply_defaults(self) -> AdmissionResponse {
        let mut defaulted = self.object.clone();
        self.kind.default(&mut defaulted);
        let patch = json_patch::diff(&self.object, &defaulted);
        if patch.is_empty() {
            return self.response;
        }
        self.response.clone().with_patch(patch).unwrap_or_else(|error| self.response.deny(error))
    }

    /// What can be found without a cluster.
    pub fn check(&self) -> Findings {
        match self.operation {
            Operation::Delete => Findings {
                errors: Vec::from_iter(protection::check_deletion(&self.object)),
                ..Findings::default()
            },
            _ => self.kind.validate(&self.object, self.old_object.as_ref()),
        }
    }

    /// The refusal for a cluster without Volcano, if the object begins to ask for gangs.
    pub fn new_gang(&self) -> Option<FieldError> {
        let path = |object: &Value| {
            let source = self.kind.pod_source(object)?;
            let asks = |template: &Value| template["spec"]["scheduling"].is_object();
            let index = source.templates(object).iter().position(asks)?;
            let role = if source.is_a_list { format!("[{index}]") } else { String::new() };
            let path = format!("{}{role}.spec.scheduling", source.path.join("."));
            Some(path.trim_start_matches('.').to_owned())
        };
        let is_new = self.operation != Operation::Delete
            && self.old_object.as_ref().and_then(path).is_none();
        let message = "needs Volcano: set the chart's gangScheduler to volcano, or leave it out";
        path(&self.object).filter(|_| is_new).map(|path| FieldError::new(path, message))
    }

    /// Adds the API server's opinion of the templates to `findings`, and answers.
    pub async fn conclude(mut self, mut findings: Findings, dry_run: &DryRun) -> AdmissionResponse {
        // The API server would only repeat what is wrong already, or stumble over it.
        if findings.errors.is_empty() {
            let checks = findings.templates.iter().map(|template| dry_run.check(template));
            for verdict in join_all(checks).await {
                match verdict {
                    Verdict::Valid => {}
                    Verdict::Invalid(errors) => findings.errors.extend(errors),
                    Verdict::Unchecked(warning) => findings.warnings.push(warning),
                }
            }
        }
        if !findings.errors.is_empty() {
            self.response.allowed = false;
            self.response.result = refusal(&self.kind.resource(), &self.name, &findings.errors);
        }
        self.response.warnings = Some(findings.warnings);
        self.response
    }
}

/// Shaped like the API server's own refusals, which kubectl prints a field to a line.
pub fn refusal(resource: &ApiResource, name: &str, errors: &[FieldError]) -> Status {
    let lines: Vec<_> = errors.iter().map(ToString::to_string).collect();
    let causes = errors.iter().map(|error| StatusCause {
        reason: "FieldValueInvalid".to_owned(),
        field: error.path.clone(),
        message: error.message.clone(),
    });
    Status::failure(&lines.join("; "), reason::INVALID).with_code(422).with_details(StatusDetails {
        name: name.into(),
        group: resource.group.clone(),
        kind: resource.kind.clone(),
        uid: String::new(),
        causes: causes.collect(),
        retry_after_seconds: 0,
    })
}
