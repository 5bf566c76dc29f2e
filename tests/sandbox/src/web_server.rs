//! Serves routes on a free loopback port, with or without TLS.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use anyhow::Result;
use axum::Router;
use axum::serve::{Listener, ListenerExt};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::net::{TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::server::TlsStream;
use tokio_rustls::{Accept, TlsAcceptor};

use crate::PrivateCa;

/// A burst opens connections faster than a busy machine accepts them.
const BACKLOG: u32 = 4096;

/// Stops accepting connections when dropped.
pub struct WebServer {
    url: String,
    _task: JoinSet<io::Result<()>>,
}

impl WebServer {
    /// With a `ca`, serves HTTPS under a certificate from it.
    pub async fn start(routes: Router, ca: Option<&PrivateCa>) -> Result<Self> {
        Self::start_on(Ipv4Addr::LOCALHOST, routes, ca).await
    }

    pub(crate) async fn start_on(host: Ipv4Addr, routes: Router, ca: Option<&PrivateCa>) -> Result<Self> {
        // A shell's usual 1,024 files are fewer than a fleet's connections.
        rlimit::increase_nofile_limit(u64::MAX)?;
        let socket = TcpSocket::new_v4()?;
        socket.bind((host, 0).into())?;
        let address = socket.local_addr()?;
        let plain = socket.listen(BACKLOG)?.tap_io(|stream| {
            // Only latency depends on it.
            let _ = stream.set_nodelay(true);
        });
        let mut task = JoinSet::new();
        let scheme = if let Some(ca) = ca {
            let tls = Tls { plain, acceptor: ca.acceptor()?, handshakes: FuturesUnordered::new() };
            task.spawn(axum::serve(tls, routes).into_future());
            "https"
        } else {
            task.spawn(axum::serve(plain, routes).into_future());
            "http"
        };
        Ok(Self { url: format!("{scheme}://{address}"), _task: task })
    }

    /// Scheme, host and port.
    pub fn url(&self) -> &str {
        &self.url
    }
}

struct Tls<L> {
    plain: L,
    acceptor: TlsAcceptor,
    /// Side by side, so that a stalled handshake delays no other.
    handshakes: FuturesUnordered<Accept<TcpStream>>,
}

impl<L: Listener<Io = TcpStream, Addr = SocketAddr>> Listener for Tls<L> {
    type Io = TlsStream<TcpStream>;
    type Addr = ();

    async fn accept(&mut self) -> (Self::Io, ()) {
        loop {
            tokio::select! {
                (stream, _) = self.plain.accept() => self.handshakes.push(self.acceptor.accept(stream)),
                Some(handshake) = self.handshakes.next() => if let Ok(stream) = handshake {
                    return (stream, ());
                },
            }
        }
    }

    fn local_addr(&self) -> io::Result<()> {
        Ok(())
    }
}
