//! The endpoints, their limits and their metrics.

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Path, Request, State},
    http::StatusCode,
    middleware::{self, Next},
    response::Response,
    routing::post,
};
use k8s_openapi::api::policy::v1::Eviction;
use kube::core::{
    DynamicObject,
    admission::{AdmissionRequest, AdmissionResponse, AdmissionReview},
};
use prometheus::{HistogramOpts, HistogramVec, Registry};
use serde::Deserialize;
use tokio::{
    task::JoinError,
    time::{Instant, timeout},
};

use crate::{
    dry_run::DryRun,
    eviction::Evictions,
    policy,
    review::{Review, Unexpected},
    workers::Workers,
};

/// A review holds two objects, and the API server accepts 3 MiB for each.
const BODY_LIMIT: usize = 7 << 20;

/// From the request's headers to the answer: more than a dry run may take, less than the API
/// server waits.
pub const TIME_LIMIT: Duration = Duration::from_secs(8);

type HttpError = (StatusCode, String);

#[derive(Clone)]
pub struct HasVolcano;

struct Context {
    dry_run: DryRun,
    workers: Workers,
    durations: HistogramVec,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Step {
    Default,
    Validate,
}

pub fn router(dry_run: DryRun, registry: &Registry) -> prometheus::Result<Router> {
    let durations = HistogramVec::new(
        HistogramOpts::new("tidegate_admission_duration_seconds", "Time taken to answer a review"),
        &["kind", "step", "outcome"],
    )?;
    registry.register(Box::new(durations.clone()))?;
    Ok(Router::new()
        .route("/evict", post(evict))
        .route("/validate-policy", post(admit_policy))
        .route("/{step}", post(admit))
        .layer(DefaultBodyLimit::max(BODY_LIMIT))
        .layer(middleware::from_fn(limit_time))
        .with_state(Arc::new(Context { dry_run, workers: Workers::default(), durations })))
}

async fn limit_time(request: Request, next: Next) -> Result<Response, StatusCode> {
    timeout(TIME_LIMIT, next.run(request)).await.map_err(|_| StatusCode::REQUEST_TIMEOUT)
}

async fn admit(
    State(context): State<Arc<Context>>,
    Path(step): Path<Step>,
    volcano: Option<axum::Extension<HasVolcano>>,
    body: Bytes,
) -> Result<Json<AdmissionReview<DynamicObject>>, HttpError> {
    let (started, workers) = (Instant::now(), &context.workers);
    let review = workers.run(move || read(&body)).await.map_err(crashed)??;
    let kind = review.kind.singular;
    let (step, response) = match step {
        Step::Default => {
            ("default", workers.run(|| review.apply_defaults()).await.map_err(crashed)?)
        }
        Step::Validate => {
            let (mut findings, review) =
                workers.run(|| (review.check(), review)).await.map_err(crashed)?;
            findings.errors.extend(review.new_gang().filter(|_| volcano.is_none()));
            ("validate", review.conclude(findings, &context.dry_run).await)
        }
    };
    Ok(context.answer([kind, step], started, response))
}

async fn admit_policy(
    State(context): State<Arc<Context>>,
    Json(review): Json<AdmissionReview<DynamicObject>>,
) -> Result<Json<AdmissionReview<DynamicObject>>, HttpError> {
    let started = Instant::now();
    Ok(context.answer(["rolloutpolicy", "validate"], started, policy::review(&request_of(review)?)))
}

fn request_of<T: kube::Resource>(
    review: AdmissionReview<T>,
) -> Result<AdmissionRequest<T>, HttpError> {
    review.try_into().map_err(|_| (StatusCode::BAD_REQUEST, Unexpected::NoObject.to_string()))
}

/// While drains are being switched on or off, a replica may get a review that it knows nothing of.
async fn evict(
    State(context): State<Arc<Context>>,
    evictions: Option<axum::Extension<Evictions>>,
    Json(review): Json<AdmissionReview<Eviction>>,
) -> Result<Json<AdmissionReview<DynamicObject>>, HttpError> {
    let started = Instant::now();
    let request = request_of(review)?;
    let response = match evictions {
        Some(evictions) => evictions.review(&request).await,
        None => AdmissionResponse::from(&request),
    };
    Ok(context.answer(["pod", "evict"], started, response))
}

impl Context {
    fn answer(
        &self,
        [kind, step]: [&str; 2],
        started: Instant,
        response: AdmissionResponse,
    ) -> Json<AdmissionReview<DynamicObject>> {
        let outcome = if response.allowed { "admitted" } else { "refused" };
        let duration = self.durations.with_label_values(&[kind, step, outcome]);
        duration.observe(started.elapsed().as_secs_f64());
        Json(response.into_review())
    }
}

fn read(body: &[u8]) -> Result<Review, HttpError> {
    let Json(review) = Json::<AdmissionReview<DynamicObject>>::from_bytes(body)
        .map_err(|rejection| (rejection.status(), rejection.body_text()))?;
    Review::try_from(review).map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))
}

fn crashed(error: JoinError) -> HttpError {
    (StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
}

#[cfg(test)]
mod tests {
    use std::net::SocketAddr;

    use kube::{Client, Config};
    use serde_json::{Value, json};
    use tokio::net::TcpListener;

    use super::*;

    async fn serve(router: Router) -> Client {
        let listener = TcpListener::bind(SocketAddr::from(([127, 0, 0, 1], 0))).await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router).into_future());
        Client::try_from(Config::new(url.parse().unwrap())).unwrap()
    }

    /// Posts to a webhook whose API server never answers.
    async fn call(path: &str, body: String) -> kube::Result<Value> {
        let api_server = serve(Router::new().fallback(std::future::pending::<()>)).await;
        let webhook = serve(router(DryRun::new(api_server, "system"), &Registry::new()).unwrap());
        let request = Request::post(path).header("content-type", "application/json");
        let mut review: Value = webhook.await.request(request.body(body.into()).unwrap()).await?;
        Ok(review["response"].take())
    }

    fn clone_set() -> Value {
        let labels = json!({ "app": "web" });
        json!({
            "apiVersion": "apps.kruise.io/v1alpha1",
            "kind": "CloneSet",
            "metadata": { "name": "web" },
            "spec": {
                "selector": { "matchLabels": labels },
                "template": {
                    "metadata": { "labels": labels },
                    "spec": { "containers": [{ "name": "web", "image": "web" }] },
                },
            },
        })
    }

    fn review(object: &Value) -> String {
        let request = json!({
            "uid": "42",
            "kind": { "group": "apps.kruise.io", "version": "v1alpha1", "kind": "CloneSet" },
            "resource": { "group": "apps.kruise.io", "version": "v1alpha1", "resource": "clonesets" },
            "operation": "CREATE",
            "userInfo": {},
            "object": object,
        });
        json!({ "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request })
            .to_string()
    }

    #[tokio::test]
    async fn defaults_are_patched_in_and_the_template_is_left_as_written() {
        let mut object = clone_set();
        let response = call("/default", review(&object)).await.unwrap();
        let patch: Vec<u8> = serde_json::from_value(response["patch"].clone()).unwrap();
        let patch: json_patch::Patch = serde_json::from_slice(&patch).unwrap();
        json_patch::patch(&mut object, &patch).unwrap();
        assert_eq!(response["uid"], "42");
        assert_eq!(object["spec"]["replicas"], 1);
        assert_eq!(object["spec"]["template"], clone_set()["spec"]["template"]);
    }

    #[tokio::test]
    async fn a_refusal_names_the_field() {
        let mut object = clone_set();
        object["spec"]["replicas"] = json!(-1);
        let response = call("/validate", review(&object)).await.unwrap();
        assert_eq!(response["allowed"], false);
        assert_eq!(response["status"]["details"]["causes"][0]["field"], "spec.replicas");
    }

    #[tokio::test]
    async fn a_silent_api_server_admits_with_a_warning() {
        let response = call("/validate", review(&clone_set())).await.unwrap();
        let warning = "spec.template was not checked by the API server: no answer within 3s";
        assert_eq!(response["allowed"], true);
        assert_eq!(response["warnings"], json!([warning]));
    }

    #[tokio::test]
    async fn a_body_that_is_no_review_is_an_http_error() {
        let bodies = [
            ("{".to_owned(), 400),
            (review(&Value::Null), 400),
            (review(&clone_set()).replace("CloneSet", "Pod"), 400),
            (" ".repeat(BODY_LIMIT + 1), 413),
        ];
        for (body, code) in bodies {
            let error = call("/validate", body).await.unwrap_err();
            assert!(matches!(&error, kube::Error::Api(status) if status.code == code), "{error}");
        }
    }
}
