//! Opens a port on clusters of either IP family.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
};

use socket2::{Domain, Socket, Type};
use tracing::info;

const BACKLOG: i32 = 1024;

/// Listens on `address`, without blocking. `[::]` stands for every address that the host has: those
/// of both families, or of IPv4 alone where IPv6 is switched off.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    open_with(open, address)
}

fn open_with<T>(open: impl Fn(SocketAddr) -> io::Result<T>, address: SocketAddr) -> io::Result<T> {
    match open(address) {
        // A port that is taken must not leave an IPv6 cluster with a server on IPv4.
        Err(error)
            if address.ip() == Ipv6Addr::UNSPECIFIED
                && error.kind() != io::ErrorKind::AddrInUse =>
        {
            info!(%address, %error, "listening on IPv4 alone");
            open((Ipv4Addr::UNSPECIFIED, address.port()).into())
        }
        outcome => outcome,
    }
}

fn open(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        // Whatever the host's net.ipv6.bindv6only says.
        socket.set_only_v6(false)?;
    }
    socket.set_reuse_address(true)?;
    // Connections inherit it. Without it, an answer may wait 40 ms for an acknowledgement.
    socket.set_tcp_nodelay(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}

#[cfg(test)]
mod tests {
    use std::net::{IpAddr, TcpStream};

    use super::*;

    #[test]
    fn the_unspecified_address_answers_on_each_family_that_the_host_has() {
        let listener = listen("[::]:0".parse().unwrap()).unwrap();
        let port = listener.local_addr().unwrap().port();
        let loopbacks: [IpAddr; 2] = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
        for ip in loopbacks.into_iter().filter(|&ip| TcpListener::bind((ip, 0)).is_ok()) {
            TcpStream::connect((ip, port)).unwrap();
        }
    }

    #[test]
    fn only_the_unspecified_address_falls_back_to_ipv4_and_not_if_its_port_is_taken() {
        let opened = |address: &str, ipv6: io::ErrorKind| {
            let open = |at: SocketAddr| if at.is_ipv4() { Ok(at) } else { Err(ipv6.into()) };
            open_with(open, address.parse().unwrap()).ok().map(|at| at.to_string())
        };
        assert_eq!(opened("[::]:9443", io::ErrorKind::Unsupported).unwrap(), "0.0.0.0:9443");
        assert_eq!(opened("[::]:9443", io::ErrorKind::AddrInUse), None);
        assert_eq!(opened("[::1]:9443", io::ErrorKind::Unsupported), None);
    }
}
