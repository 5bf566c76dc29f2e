//! A forwarding HTTP proxy that reaches nothing but loopback.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Url;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

const MAX_HEAD_BYTES: u64 = 64 * 1024;

/// Serves `CONNECT` and absolute-form requests until dropped.
pub struct Proxy {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
    _task: JoinSet<()>,
}

#[derive(Default)]
struct State {
    authorization: Option<String>,
    requests: Vec<ProxyRequest>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProxyRequest {
    pub method: String,
    /// A URL, or for `CONNECT` a host and port.
    pub target: String,
    /// The status with which the proxy turned the request down, if it did.
    pub refusal: Option<u16>,
}

impl Proxy {
    pub async fn start() -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let state = Arc::<Mutex<State>>::default();
        let mut task = JoinSet::new();
        task.spawn(accept(listener, state.clone()));
        Ok(Self { address, state, _task: task })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Demands these credentials from now on. Open tunnels stay open.
    pub fn require(&self, username: &str, password: &str) {
        let encoded = BASE64_STANDARD.encode(format!("{username}:{password}"));
        lock(&self.state).authorization = Some(format!("Basic {encoded}"));
    }

    pub fn requests(&self) -> Vec<ProxyRequest> {
        lock(&self.state).requests.clone()
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn accept(listener: TcpListener, state: Arc<Mutex<State>>) {
    let mut connections = JoinSet::new();
    while let Ok((client, _)) = listener.accept().await {
        // A failed connection is the client's to notice.
        while connections.try_join_next().is_some() {}
        connections.spawn(forward(BufReader::new(client), state.clone()));
    }
}

async fn forward(mut client: BufReader<TcpStream>, state: Arc<Mutex<State>>) -> Result<()> {
    let head = Head::read(&mut client).await?;
    let tunnel = head.method == "CONNECT";
    let url = Url::parse(&if tunnel { format!("http://{}", head.target) } else { head.target.clone() });
    let route = url.ok().and_then(|url| Some((loopback_address(&url)?, url)));
    let required = lock(&state).authorization.clone();
    let upstream = match route {
        _ if required.is_some_and(|r| head.header("proxy-authorization") != Some(&r)) => Err(407),
        None => Err(403),
        Some((address, url)) => TcpStream::connect(address).await.map(|s| (s, url)).or(Err(502)),
    };
    let (method, target) = (head.method.clone(), head.target.clone());
    let refusal = upstream.as_ref().err().copied();
    lock(&state).requests.push(ProxyRequest { method, target, refusal });

    match upstream {
        Err(status) => {
            let reply = format!(
                "HTTP/1.1 {status} Refused\r\nProxy-Authenticate: Basic realm=\"sandbox\"\r\n\
                 Content-Length: 0\r\nConnection: close\r\n\r\n"
            );
            client.write_all(reply.as_bytes()).await?;
            // Closing with a body unread would reset the connection before the reply is seen.
            client.shutdown().await?;
            tokio::io::copy(&mut client, &mut tokio::io::sink()).await?;
        }
        Ok((mut server, url)) => {
            if tunnel {
                client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
            } else {
                server.write_all(head.for_origin(&url).as_bytes()).await?;
            }
            copy_bidirectional(&mut client, &mut server).await?;
        }
    }
    Ok(())
}

/// No name is ever resolved.
fn loopback_address(url: &Url) -> Option<SocketAddr> {
    let ip = match url.host_str()? {
        "localhost" => Ipv4Addr::LOCALHOST,
        host => host.parse().ok().filter(Ipv4Addr::is_loopback)?,
    };
    Some((ip, url.port_or_known_default()?).into())
}

struct Head {
    method: String,
    target: String,
    /// Names are in lower case.
    headers: Vec<(String, String)>,
}

impl Head {
    async fn read(client: &mut BufReader<TcpStream>) -> Result<Self> {
        let mut lines = client.take(MAX_HEAD_BYTES).lines();
        let first = lines.next_line().await?.context("no request line")?;
        let mut words = first.split(' ').map(str::to_owned);
        let (method, target) = words.next().zip(words.next()).context("no request target")?;
        let mut headers = Vec::new();
        loop {
            let line = lines.next_line().await?.context("the request head is unfinished")?;
            let Some((name, value)) = line.split_once(':') else {
                ensure!(line.is_empty(), "malformed header");
                return Ok(Self { method, target, headers });
            };
            headers.push((name.to_lowercase(), value.trim().to_owned()));
        }
    }

    fn header(&self, wanted: &str) -> Option<&String> {
        self.headers.iter().find(|(name, _)| name == wanted).map(|(_, value)| value)
    }

    /// One request a connection, so that each is authenticated and recorded.
    fn for_origin(&self, url: &Url) -> String {
        let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
        let mut head = format!("{} {}{query} HTTP/1.1\r\n", self.method, url.path());
        for (name, value) in &self.headers {
            if name != "connection" && !name.starts_with("proxy-") {
                head += &format!("{name}: {value}\r\n");
            }
        }
        head + "connection: close\r\n\r\n"
    }
}
