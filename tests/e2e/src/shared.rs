//! The control plane that tests share, since starting one takes seconds.

use anyhow::Result;
use paddock_sandbox::{Cluster, ControlPlane, paddock_crds};
use tokio::sync::OnceCell;

/// Never dropped. Its processes and files go when this process does.
static SHARED: OnceCell<(Cluster, Option<ControlPlane>)> = OnceCell::const_new();

/// The one in the folder `PADDOCK_CLUSTER` names, or else one started on first use.
pub(crate) async fn cluster() -> Result<Cluster> {
    Ok(SHARED.get_or_try_init(connect).await?.0.clone())
}

async fn connect() -> Result<(Cluster, Option<ControlPlane>)> {
    let crds = paddock_crds()?;
    if let Some(folder) = std::env::var_os("PADDOCK_CLUSTER") {
        let cluster = Cluster::attach(folder)?;
        cluster.admin().await?.install_crds(&crds).await?;
        return Ok((cluster, None));
    }
    let plane = ControlPlane::start(&crds).await?;
    Ok((plane.cluster().clone(), Some(plane)))
}
