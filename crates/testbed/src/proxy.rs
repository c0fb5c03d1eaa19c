//! A proxy on loopback between the operator and the API server, which makes things go wrong.

use std::collections::BTreeMap;
use std::io;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use kube::Client;
use kube::config::Kubeconfig;
use parking_lot::Mutex;
use rustix::process::{Signal, kill_process};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::operator::Strings;
use crate::tools::client_of;

/// More than the controller waits for a watch.
const LONGEST_DELAY_MILLIS: u64 = 3000;
const EXPIRED: &str = concat!(
    r#"{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure","#,
    r#""message":"too old resource version","reason":"Expired","code":410}}"#,
    "\n"
);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mischief {
    /// SIGKILL after a write that succeeded, before the operator hears of it.
    Kill,
    /// A write succeeds, and the connection breaks.
    DropReply,
    /// A pod's create is never answered.
    HoldPod,
    /// A request gets 429, with Retry-After.
    Throttle,
    /// A request gets 500.
    Fail,
    /// An event is held back, and all behind it.
    DelayWatch,
    /// A watch breaks at an event.
    CutWatch,
    /// A new watch gets 410.
    ExpireWatch,
}

pub struct Proxy {
    shared: Arc<Shared>,
    _server: JoinSet<io::Result<()>>,
}

struct Shared {
    /// Without credentials, so that the operator's own are used.
    upstream: Client,
    operator: Arc<Mutex<Strings>>,
    dice: Mutex<Dice>,
}

struct Dice {
    rng: fastrand::Rng,
    odds: BTreeMap<Mischief, f64>,
    done: BTreeMap<Mischief, u32>,
}

impl Proxy {
    pub(crate) async fn start(
        kubeconfig: &Path,
        operator: Arc<Mutex<Strings>>,
        seed: u64,
    ) -> Result<Self> {
        let mut file = Kubeconfig::read_from(kubeconfig)?;
        file.auth_infos.iter_mut().for_each(|user| user.auth_info = None);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        operator.lock().proxy = Some(listener.local_addr()?);

        let (rng, odds, done) = (fastrand::Rng::with_seed(seed), BTreeMap::new(), BTreeMap::new());
        let dice = Mutex::new(Dice { rng, odds, done });
        let shared = Arc::new(Shared { upstream: client_of(file).await?, operator, dice });
        let router = axum::Router::new().fallback(answer).with_state(shared.clone());
        let mut server = JoinSet::new();
        server.spawn(axum::serve(listener, router).into_future());
        Ok(Self { shared, _server: server })
    }

    /// How likely each is, at every chance that it gets. The others stop.
    pub fn set_odds(&self, odds: &[(Mischief, f64)]) {
        self.shared.dice.lock().odds = odds.iter().copied().collect();
    }

    /// How often each has happened.
    pub fn counts(&self) -> BTreeMap<Mischief, u32> {
        self.shared.dice.lock().done.clone()
    }

    pub fn count(&self, mischief: Mischief) -> u32 {
        self.counts().get(&mischief).copied().unwrap_or_default()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.operator.lock().proxy = None;
    }
}

impl Shared {
    fn does(&self, mischief: Mischief) -> bool {
        let Dice { rng, odds, done } = &mut *self.dice.lock();
        let happens = odds.get(&mischief).is_some_and(|&odds| rng.f64() < odds);
        if happens {
            *done.entry(mischief).or_default() += 1;
        }
        happens
    }
}

async fn answer(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let is_watch = request.uri().query().is_some_and(|query| query.contains("watch=true"));
    // With the Lease and the certificate out of it, even the worst odds let some work be done.
    let is_of_a_workload = !["/tidegate-system/", "webhookconfigurations"]
        .iter()
        .any(|own| request.uri().path().contains(own));
    let is_write = request.method() != Method::GET && is_of_a_workload;
    let creates_a_pod = request.method() == Method::POST && request.uri().path().ends_with("/pods");
    if creates_a_pod && shared.does(Mischief::HoldPod) {
        return std::future::pending().await;
    } else if shared.does(Mischief::Throttle) {
        return (StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, "1")]).into_response();
    } else if shared.does(Mischief::Fail) {
        return (StatusCode::INTERNAL_SERVER_ERROR, "a fault of the proxy").into_response();
    } else if is_watch && shared.does(Mischief::ExpireWatch) {
        return EXPIRED.into_response();
    }
    let Ok(response) = forward(&shared.upstream, request).await else {
        return StatusCode::BAD_GATEWAY.into_response();
    };
    if is_write && response.status().is_success() {
        let is_running = shared.operator.lock().process.is_some();
        if is_running && shared.does(Mischief::Kill) {
            shared.operator.lock().process.take().map(|id| kill_process(id, Signal::KILL));
            return broken();
        } else if shared.does(Mischief::DropReply) {
            return broken();
        }
    }
    if is_watch { response.map(|events| disturb(shared, events)) } else { response }
}

async fn forward(upstream: &Client, request: Request) -> Result<Response> {
    let (mut head, body) = request.into_parts();
    head.headers.remove(header::HOST);
    let request = Request::from_parts(head, to_bytes(body, usize::MAX).await?.into());
    Ok(upstream.send(request).await?.map(Body::new))
}

fn broken() -> Response {
    let error = Err::<Vec<u8>, _>(io::Error::from(io::ErrorKind::ConnectionReset));
    Body::from_stream(stream::iter([error])).into_response()
}

fn disturb(shared: Arc<Shared>, events: Body) -> Body {
    Body::from_stream(events.into_data_stream().then(move |event| {
        let shared = shared.clone();
        async move {
            if shared.does(Mischief::CutWatch) {
                return Err(axum::Error::new(io::Error::from(io::ErrorKind::ConnectionReset)));
            } else if shared.does(Mischief::DelayWatch) {
                let millis = shared.dice.lock().rng.u64(..LONGEST_DELAY_MILLIS);
                tokio::time::sleep(Duration::from_millis(millis)).await;
            }
            event
        }
    }))
}
