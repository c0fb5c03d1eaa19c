//! The HTTPS server, whose connections end so that no review is lost when a replica stops.

use std::{
    io,
    net::{SocketAddr, TcpListener},
    pin::Pin,
    task::{Context, Poll},
};

use axum_server::{
    Server,
    accept::Accept,
    tls_rustls::{RustlsAcceptor, RustlsConfig},
};
use futures::{TryFutureExt, future::MapOk};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// A server that ends each HTTP/1 connection with its first answer.
///
/// The API server would keep a connection to a replica that has left the Service, and it repeats no
/// review that is cut off when that replica stops. So an edit would fail, or an eviction pass.
pub fn server(
    listener: TcpListener,
    tls: RustlsConfig,
) -> io::Result<Server<SocketAddr, NoCloseNotify<RustlsAcceptor>>> {
    let mut server = axum_server::from_tcp_rustls(listener, tls)?.map(NoCloseNotify);
    server.http_builder().http1().keep_alive(false);
    Ok(server)
}

/// A TLS stream that ends with TCP's FIN alone, or an acceptor of such streams.
///
/// If TLS's `close_notify` arrives just as the API server closes, its host resets the connection
/// before any FIN is sent. Connection tracking then keeps that connection for 5 minutes, and sends
/// a later one from the same port to the same pod, even if that is gone. Answers give their length,
/// so nothing depends on `close_notify`.
#[derive(Clone)]
pub struct NoCloseNotify<T>(T);

impl<A: Accept<Tcp, Service>, Tcp, Service> Accept<Tcp, Service> for NoCloseNotify<A> {
    type Stream = NoCloseNotify<A::Stream>;
    type Service = A::Service;
    type Future = MapOk<A::Future, fn((A::Stream, A::Service)) -> (Self::Stream, A::Service)>;

    fn accept(&self, tcp: Tcp, service: Service) -> Self::Future {
        self.0.accept(tcp, service).map_ok(|(tls, service)| (NoCloseNotify(tls), service))
    }
}

impl<T: AsyncRead + Unpin> AsyncRead for NoCloseNotify<T> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl<T: AsyncWrite + Unpin> AsyncWrite for NoCloseNotify<T> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    /// The FIN follows when the stream is dropped.
    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(context)
    }
}

#[cfg(test)]
mod tests {
    use std::{sync::Arc, time::Duration};

    use axum::Router;
    use kube::{Config, client::ConfigExt};
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpStream,
        time::timeout,
    };
    use tokio_rustls::{TlsConnector, client::TlsStream};

    use super::*;
    use crate::listen;

    async fn connect_to_a_server_that_answers(answer: String) -> TlsStream<TcpStream> {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let (certificate, key) = (issued.cert.der(), issued.signing_key.serialize_der());
        let tls = RustlsConfig::from_der(vec![certificate.to_vec()], key).await.unwrap();
        let listener = listen("127.0.0.1:0".parse().unwrap()).unwrap();
        let address = listener.local_addr().unwrap();
        let router = Router::new().fallback(async || answer);
        tokio::spawn(server(listener, tls).unwrap().serve(router.into_make_service()));

        let mut config = Config::new(format!("https://{address}").parse().unwrap());
        config.root_cert = Some(vec![certificate.to_vec()]);
        let connector = TlsConnector::from(Arc::new(config.rustls_client_config().unwrap()));
        let tcp = TcpStream::connect(address).await.unwrap();
        connector.connect(address.ip().into(), tcp).await.unwrap()
    }

    #[tokio::test]
    async fn a_connection_ends_with_its_first_answer_in_full_and_without_close_notify() {
        // More than the sockets hold, so that some is still to be written at the end.
        let answer = "a".repeat(16 << 20);
        let mut stream = connect_to_a_server_that_answers(answer.clone()).await;
        stream.write_all(b"POST /evict HTTP/1.1\r\nhost: tidegate\r\n\r\n").await.unwrap();

        let mut received = Vec::new();
        let end = timeout(Duration::from_secs(60), stream.read_to_end(&mut received)).await;
        let end = end.expect("the connection was kept").expect_err("close_notify was sent");
        assert_eq!(end.kind(), io::ErrorKind::UnexpectedEof);
        let (head, body) = str::from_utf8(&received).unwrap().split_once("\r\n\r\n").unwrap();
        assert!(head.lines().any(|line| line == "connection: close"), "{head}");
        assert!(head.contains(&format!("content-length: {}", answer.len())), "{head}");
        assert_eq!(body.len(), answer.len());
    }
}
