//! Puts the questions of a reading to the server that the chart names.

use std::{error::Error, path::Path, time::Duration};

use futures::future::join_all;
use http::{HeaderName, HeaderValue, Request, StatusCode, header::CONTENT_TYPE, uri::Scheme};
use http_body_util::{BodyExt, Limited};
use kube::{Client, Config};
use serde_json::Value;
use tidegate_api::{json::text, template::items};

use crate::model::{
    guard::{Answer, Answers, Questions},
    options::Prometheus,
};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const MOST_BYTES: usize = 1 << 20;

type Failure = Box<dyn Error + Send + Sync>;

/// It ends within [`TIME_LIMIT`].
pub async fn ask(server: &Prometheus, namespace: &str, questions: Questions) -> Answers {
    let answers = questions.queries.into_iter().map(async |(check, query)| {
        let answer = match tokio::time::timeout(TIME_LIMIT, send(server, namespace, &query)).await {
            Ok(Ok((status, body))) => interpret(status, &body),
            Ok(Err(error)) => Answer::Unavailable(root_cause(&*error).to_string()),
            Err(_) => Answer::Unavailable(format!("no answer within {TIME_LIMIT:?}")),
        };
        (check, answer)
    });
    Answers { reading: questions.reading, by_check: join_all(answers).await.into_iter().collect() }
}

/// The CA and the headers are read anew each time, as their Secret may be rotated. kube's client
/// follows no redirect.
async fn send(
    server: &Prometheus,
    namespace: &str,
    query: &str,
) -> Result<(StatusCode, Value), Failure> {
    let mut config = Config::new(server.url.clone());
    (config.default_retry, config.root_cert_file) = (false, server.ca_file.clone());
    // Otherwise the client wants the system's roots, which tidegate's image does not have.
    if server.ca_file.is_some() || server.url.scheme() == Some(&Scheme::HTTP) {
        config.root_cert = Some(Vec::new());
    }
    if let Some(folder) = &server.headers_folder {
        config.headers = headers(folder)?;
    }
    if let Some(name) = &server.namespace_header {
        config.headers.retain(|(other, _)| other != name);
        config.headers.push((name.clone(), namespace.parse()?));
    }
    let encoded = |name: &str, value| {
        form_urlencoded::Serializer::new(String::new()).append_pair(name, value).finish()
    };
    let parameter =
        server.namespace_parameter.as_ref().map(|name| format!("?{}", encoded(name, namespace)));
    let request = Request::post(format!("/api/v1/query{}", parameter.unwrap_or_default()))
        .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
        .body(encoded("query", query).into_bytes().into())?;

    let (head, body) = Client::try_from(config)?.send(request).await?.into_parts();
    let body = Limited::new(body, MOST_BYTES).collect().await?.to_bytes();
    Ok((head.status, serde_json::from_slice(&body).unwrap_or_default()))
}

/// One for each key of a mounted Secret.
fn headers(folder: &Path) -> Result<Vec<(HeaderName, HeaderValue)>, Failure> {
    let mut headers = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let name = entry.file_name();
        // The kubelet's own entries.
        if !name.as_encoded_bytes().starts_with(b".") {
            let mut value = HeaderValue::from_str(std::fs::read_to_string(entry.path())?.trim())?;
            value.set_sensitive(true);
            headers.push((HeaderName::from_bytes(name.as_encoded_bytes())?, value));
        }
    }
    Ok(headers)
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a dyn Error {
    error.source().map_or(error, root_cause)
}

fn interpret(status: StatusCode, body: &Value) -> Answer {
    let (data, said) = (&body["data"], body["error"].as_str());
    let refusal = || said.map_or_else(|| format!("the server answered {status}"), String::from);
    let samples = match (status.as_u16(), text(&data["resultType"])) {
        (400 | 422, _) => return Answer::BadQuery(refusal()),
        _ if !status.is_success() || body["status"] != "success" => {
            return Answer::Unavailable(refusal());
        }
        (_, "scalar") => vec![&data["result"]],
        (_, "vector") => items(&data["result"]).iter().map(|series| &series["value"]).collect(),
        (_, other) => {
            return Answer::BadQuery(format!(
                "its query gives a {other}, and not a number for each series"
            ));
        }
    };
    // Thanos tells of a partial answer in this way.
    if let Some(warning) = items(&body["warnings"]).first() {
        return Answer::Unavailable(format!("the server warns: {}", text(warning)));
    }
    match samples.into_iter().map(|sample| text(&sample[1]).parse().ok()).collect() {
        Some(values) => Answer::Values(values),
        None => Answer::BadQuery("its query gives a histogram, and not a number".into()),
    }
}

#[cfg(test)]
mod tests {
    use axum::{Router, http::HeaderMap, response::Redirect, routing::post};
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_whole_answer_of_numbers_is_a_reading() {
        let giving = |kind, result| json!({ "status": "success", "data": { "resultType": kind, "result": result } });
        let answer = |code, body: &Value| interpret(StatusCode::from_u16(code).unwrap(), body);
        let mut vector =
            giving("vector", json!([{ "value": [1, "0.5"] }, { "value": [1, "+Inf"] }]));
        vector["infos"] = json!(["the metric might not be a counter"]);
        assert_eq!(answer(200, &vector), Answer::Values(vec![0.5, f64::INFINITY]));
        assert_eq!(answer(200, &giving("scalar", json!([1, "2"]))), Answer::Values(vec![2.0]));

        for bad in [
            giving("matrix", json!([])),
            giving("string", json!([1, "a"])),
            giving("vector", json!([{ "histogram": [] }])),
        ] {
            assert!(matches!(answer(200, &bad), Answer::BadQuery(_)), "{bad}");
        }
        assert_eq!(
            answer(422, &json!({ "error": "many-to-many" })),
            Answer::BadQuery("many-to-many".into())
        );
        vector["warnings"] = json!(["a store is down"]);
        for (code, body) in [
            (200, vector),
            (200, Value::Null),
            (401, Value::Null),
            (503, json!({ "error": "timeout" })),
        ] {
            assert!(matches!(answer(code, &body), Answer::Unavailable(_)), "{code} {body}");
        }
    }

    #[tokio::test]
    async fn a_request_has_the_charts_headers_and_neither_follows_a_redirect_nor_reads_without_end()
    {
        let echo = async |uri: http::Uri, headers: HeaderMap, body: String| {
            let values =
                |name| Vec::from_iter(headers.get_all(name).iter().map(|it| it.to_str().unwrap()));
            json!([uri.query(), values("authorization"), values("x-scope-orgid"), body]).to_string()
        };
        let router = Router::new()
            .route("/echo/api/v1/query", post(echo))
            .route("/moved/api/v1/query", post(async || Redirect::temporary("/echo/api/v1/query")))
            .route("/large/api/v1/query", post(async || " ".repeat(MOST_BYTES + 1)));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(axum::serve(listener, router).into_future());
        let at = |path| Prometheus::at(format!("http://{address}/{path}/").parse().unwrap());

        let secret = tempfile::tempdir().unwrap();
        std::fs::create_dir(secret.path().join("..data")).unwrap();
        std::fs::write(secret.path().join("Authorization"), "Bearer abc\n").unwrap();
        std::fs::write(secret.path().join("X-Scope-OrgID"), "everyone").unwrap();
        let mut server = at("echo");
        server.headers_folder = Some(secret.path().into());
        server.namespace_header = Some(HeaderName::from_static("x-scope-orgid"));
        server.namespace_parameter = Some("namespace".into());
        let expected = json!(["namespace=ai", ["Bearer abc"], ["ai"], "query=a%2Bb%26c"]);
        assert_eq!(send(&server, "ai", "a+b&c").await.unwrap(), (StatusCode::OK, expected));

        assert_eq!(send(&at("moved"), "ai", "up").await.unwrap().0, StatusCode::TEMPORARY_REDIRECT);
        assert_eq!(
            send(&at("large"), "ai", "up").await.unwrap_err().to_string(),
            "length limit exceeded"
        );
    }
}
