//! A client for the API server, with two settings that kube's own builder does not offer.

use anyhow::Result;
use hyper_timeout::TimeoutConnector;
use hyper_util::{
    client::legacy::{Builder, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use kube::{Client, Config, client::ConfigExt};
use tower::{BoxError, ServiceBuilder};

/// Otherwise each connection that has carried a list keeps a buffer of up to 400 KiB.
const LARGEST_BUFFER: usize = 32 * 1024;

pub fn connect(config: Config) -> Result<Client> {
    if config.proxy_url.is_some() {
        return Ok(config.try_into()?);
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    // Otherwise a connection's first request waits 40 ms for the end of the handshake to be acknowledged.
    tcp.set_nodelay(true);
    let mut connector = TimeoutConnector::new(config.rustls_https_connector_with_connector(tcp)?);
    connector.set_connect_timeout(config.connect_timeout);
    connector.set_write_timeout(config.write_timeout);
    let pool = Builder::new(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .http1_max_buf_size(LARGEST_BUFFER)
        .build(connector);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(pool);
    Ok(Client::new(service, config.default_namespace))
}
