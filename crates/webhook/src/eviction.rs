//! The review of an eviction: reads what `tidegate_api` needs for the answer, and notes the request.
//!
//! Nothing is cached. A grant must be read live, and other owners' pods must cost no memory.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::{
    core::v1::{Node, Pod},
    policy::v1::Eviction,
};
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, ListParams, Patch, PatchParams},
    core::{
        Selector, Status,
        admission::{AdmissionRequest, AdmissionResponse},
    },
};
use serde_json::{Value, json};
use tidegate_api::{
    eviction::{self, Answer, Case},
    kinds::KindInfo,
};
use tokio::time::{Instant, sleep, timeout_at};
use tracing::warn;

/// The API server waits 3 s, and then lets the eviction pass.
const TIME_LIMIT: Duration = Duration::from_millis(2500);
const RETRY_DELAY: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Evictions {
    pub client: Client,
    /// The APIs that are served.
    pub kinds: Vec<&'static KindInfo>,
}

impl Evictions {
    pub async fn review(&self, request: &AdmissionRequest<Eviction>) -> AdmissionResponse {
        let mut response = AdmissionResponse::from(request);
        let refusal = match self.answer(request).await {
            Answer::Wait(message) => Status::failure(&message, "TooManyRequests").with_code(429),
            Answer::Gone(message) => Status::failure(&message, "NotFound").with_code(404),
            _ => return response,
        };
        (response.allowed, response.result) = (false, refusal);
        response
    }

    async fn answer(&self, request: &AdmissionRequest<Eviction>) -> Answer {
        let (namespace, name) = (request.namespace.as_deref().unwrap_or_default(), &request.name);
        let (reader, deadline) =
            (Reader { client: &self.client, namespace }, Instant::now() + TIME_LIMIT);
        // A pod that cannot be read may be anyone's.
        let Ok(Ok(pod)) = timeout_at(deadline, reader.pod(name)).await else {
            warn!(namespace, name, "an eviction passes, as its pod cannot be read");
            return Answer::Pass;
        };
        let Some(workload) =
            eviction::workload_of(&pod).filter(|(kind, _)| self.kinds.contains(kind))
        else {
            return Answer::Pass;
        };

        let options = request.object.as_ref().and_then(|eviction| eviction.delete_options.as_ref());
        // kubectl puts --dry-run=server in the options, and not in the request.
        let is_a_dry_run = request.dry_run
            || options.is_some_and(|it| it.dry_run.iter().flatten().next().is_some());
        let decide = async {
            let mut case = self.read(&reader, pod, workload).await?;
            case.uid = options.and_then(|options| options.preconditions.as_ref()?.uid.clone());
            let (answer, note) = case.answer();
            match note {
                _ if is_a_dry_run => Ok(Answer::Pass),
                Some(note) => match reader.patch_pod(name, note).await {
                    Err(error) if answer != Answer::Pass => Err(error),
                    _ => Ok(answer),
                },
                None => Ok(answer),
            }
        };
        let try_again = |why| {
            Answer::Wait(format!("tidegate cannot tell yet whether {name} can be spared: {why}"))
        };
        match timeout_at(deadline, decide).await {
            Ok(Ok(answer)) => answer,
            // Trying again would not help, so a refusal would hold up the drain for good.
            Ok(Err(error)) if is_final(&error) => {
                warn!(namespace, name, %error, "an eviction passes unplanned");
                Answer::Pass
            }
            Ok(Err(error)) => try_again(error.to_string()),
            Err(_) => try_again("the API server is slow".into()),
        }
    }

    async fn read(
        &self,
        reader: &Reader<'_>,
        pod: Value,
        (kind, name): (&KindInfo, String),
    ) -> kube::Result<Case> {
        let mut case = Case::default();
        case.now = Timestamp::now();
        case.workload = reader.get(&kind.resource(), &name).await?;
        let parent = eviction::parent_of(&case.workload);
        if let Some((kind, name)) = parent.filter(|(kind, _)| self.kinds.contains(kind)) {
            case.parent = reader.get(&kind.resource(), &name).await?;
        }
        if let Some(labels) = eviction::group_selector(&pod) {
            case.members = reader
                .pods_with(Selector::from_iter(
                    labels.map(|(key, value)| (key.to_owned(), value.to_owned())),
                ))
                .await?;
        }
        let node = pod["spec"]["nodeName"].as_str();
        if let Some(node) = node.filter(|_| eviction::may_be_a_successor(&pod, case.now)) {
            case.node = json!(Api::<Node>::all(self.client.clone()).get_opt(node).await?);
        }
        case.pod = pod;
        Ok(case)
    }
}

/// Whether trying again would not help. That includes another webhook being down, as it may come
/// back only once this drain has ended.
fn is_final(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if matches!(status.code, 400..=404 | 422) || status.message.contains("failed calling webhook"))
}

fn pods() -> ApiResource {
    ApiResource::erase::<Pod>(&())
}

struct Reader<'a> {
    client: &'a Client,
    namespace: &'a str,
}

impl Reader<'_> {
    fn api(&self, resource: &ApiResource) -> Api<DynamicObject> {
        Api::namespaced_with(self.client.clone(), self.namespace, resource)
    }

    /// Null if there is no such object.
    async fn get(&self, resource: &ApiResource, name: &str) -> kube::Result<Value> {
        Ok(json!(self.api(resource).get_opt(name).await?))
    }

    /// It tries until it has an answer, as the eviction passes without one.
    async fn pod(&self, name: &str) -> kube::Result<Value> {
        loop {
            match self.get(&pods(), name).await {
                Err(error) if !is_final(&error) => sleep(RETRY_DELAY).await,
                outcome => return outcome,
            }
        }
    }

    async fn pods_with(&self, labels: Selector) -> kube::Result<Vec<Value>> {
        let found = self.api(&pods()).list(&ListParams::default().labels_from(&labels)).await?;
        Ok(found.into_iter().map(|pod| json!(pod)).collect())
    }

    async fn patch_pod(&self, name: &str, patch: Value) -> kube::Result<()> {
        let params =
            PatchParams { field_manager: Some("tidegate".into()), ..PatchParams::default() };
        self.api(&pods()).patch_metadata(name, &params, &Patch::Merge(patch)).await.map(drop)
    }
}
