//! A bridge that joins the pods to the node, and the address at which they find the API server.

use std::net::Ipv4Addr;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

use crate::Shell;

/// The pods' gateway. What listens here, they can reach.
pub const NODE_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 244, 0, 1);
/// The first address of the control plane's service range, which is the Service `kubernetes`.
const API_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 96, 0, 1);
const BRIDGE: &str = "pods";

pub(crate) async fn create(shell: &Shell) -> Result<()> {
    let links = shell.run("ip -oneline link show up").await?;
    ensure!(links.is_empty(), "this network is in use: run `make test-node`, which makes an empty one");
    let script = format!(
        "ip link set lo up
         ip link add {BRIDGE} address 02:00:00:00:00:01 type bridge
         ip address add {NODE_ADDRESS}/24 dev {BRIDGE}
         ip address add {API_ADDRESS}/32 dev lo
         ip link set {BRIDGE} up"
    );
    shell.run(&script).await.map(drop)
}

pub(crate) fn cni_config(state: &str) -> Value {
    let addresses = json!({
        "type": "host-local",
        "subnet": format!("{}/24", Ipv4Addr::from_bits(NODE_ADDRESS.to_bits() - 1)),
        "routes": [{"dst": "0.0.0.0/0", "gw": NODE_ADDRESS}],
        "dataDir": state,
    });
    json!({"cniVersion": "0.4.0", "name": BRIDGE, "plugins": [{"type": "bridge", "bridge": BRIDGE, "ipam": addresses}]})
}

/// Does kube-proxy's work for the one Service that pods need, until the result is dropped.
pub(crate) async fn forward_api(server_url: &str) -> Result<JoinSet<()>> {
    let server = server_url.strip_prefix("https://").context("the API server's URL is not https")?.to_owned();
    let listener = TcpListener::bind((API_ADDRESS, 443)).await?;
    let mut task = JoinSet::new();
    task.spawn(async move {
        while let Ok((mut pod, _)) = listener.accept().await {
            let server = server.clone();
            tokio::spawn(async move { copy_bidirectional(&mut pod, &mut TcpStream::connect(server).await?).await });
        }
    });
    Ok(task)
}
