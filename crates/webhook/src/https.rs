//! The HTTPS server that the API server calls.

use std::{
    io,
    net::{SocketAddr, TcpListener},
};

use axum_server::{
    Server,
    tls_rustls::{RustlsAcceptor, RustlsConfig},
};

/// A server that ends each HTTP/1 connection with its first answer.
///
/// The API server would keep a connection to a replica that has left the Service, and it repeats no
/// review that is cut off when that replica stops. So an edit would fail, or an eviction pass.
pub fn server(
    listener: TcpListener,
    tls: RustlsConfig,
) -> io::Result<Server<SocketAddr, RustlsAcceptor>> {
    let mut server = axum_server::from_tcp_rustls(listener, tls)?;
    server.http_builder().http1().keep_alive(false);
    Ok(server)
}

#[cfg(test)]
mod tests {
    use axum::{Router, http::Request};
    use kube::{Client, Config, client::Body};

    use super::*;
    use crate::listen;

    #[tokio::test]
    async fn each_answer_tells_the_caller_not_to_use_the_connection_again() {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let certificate = vec![issued.cert.der().to_vec()];
        let tls = RustlsConfig::from_der(certificate.clone(), issued.signing_key.serialize_der());
        let listener = listen("127.0.0.1:0".parse().unwrap()).unwrap();
        let url = format!("https://{}", listener.local_addr().unwrap());
        let router = Router::new().fallback("admitted").into_make_service();
        tokio::spawn(server(listener, tls.await.unwrap()).unwrap().serve(router));

        let mut config = Config::new(url.parse().unwrap());
        config.root_cert = Some(certificate);
        let review = Request::post("/evict").body(Body::empty()).unwrap();
        let answer = Client::try_from(config).unwrap().send(review).await.unwrap();
        assert_eq!(answer.status(), 200);
        assert_eq!(answer.headers()["connection"], "close");
    }
}
