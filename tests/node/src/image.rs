//! Images in the form that `docker save` writes.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::Shell;

/// Without a tag: it is loaded with the charts' own version, and as `next`.
pub const CONTROLLER_IMAGE: &str = "registry.test/paddock";
/// Its `/home/runner/run.sh` is `tests/node/runner.sh`.
pub const RUNNER_IMAGE: &str = "registry.test/runner:1";
pub(crate) const PAUSE_IMAGE: &str = "registry.test/pause:1";

/// Builds the images in `folder`, and loads them into the containerd that `shell` points at.
pub(crate) async fn load_all(shell: &Shell, folder: &Path) -> Result<()> {
    let controller = shell.with("DIR", folder.join("controller"));
    // The Dockerfile's last stage holds what this script gathers, and nothing else.
    let gather = r#"scripts/image-root "$BINARY" "$DIR/root"; strip "$DIR/root/usr/local/bin/paddock""#;
    controller.with("BINARY", paddock_sandbox::paddock_binary()?).run(gather).await?;
    let tags = [env!("CARGO_PKG_VERSION"), "next"].map(|tag| format!("{CONTROLLER_IMAGE}:{tag}"));
    load(&controller, &tags, dockerfile_settings()?).await?;

    let busybox = shell.with("DIR", folder.join("busybox"));
    let gather = r#"install -D "$(type -P busybox)" "$DIR/root/bin/busybox"
                    install -D tests/node/runner.sh "$DIR/root/home/runner/run.sh""#;
    busybox.run(gather).await?;
    let pause = json!({"Cmd": ["/bin/busybox", "sleep", "86400"], "User": "1001"});
    load(&busybox, &[PAUSE_IMAGE.into(), RUNNER_IMAGE.into()], pause).await
}

/// The user and the entry point that the Dockerfile sets.
fn dockerfile_settings() -> Result<Value> {
    let dockerfile = std::fs::read_to_string(crate::checkout().join("Dockerfile"))?;
    let instruction = |name: &str| {
        let found = dockerfile.lines().rev().find_map(|line| line.strip_prefix(name));
        found.map(str::trim).with_context(|| format!("the Dockerfile has no {name}"))
    };
    let entrypoint: Value = serde_json::from_str(instruction("ENTRYPOINT")?)?;
    Ok(json!({"User": instruction("USER")?, "Entrypoint": entrypoint}))
}

/// Makes an image with one layer, from `$DIR/root`.
async fn load(shell: &Shell, tags: &[String], settings: Value) -> Result<()> {
    let digest = shell.run(r#"cd "$DIR"; tar -C root -cf layer.tar .; sha256sum layer.tar | cut -d ' ' -f 1"#).await?;
    let architecture = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
    let layers = json!({"type": "layers", "diff_ids": [format!("sha256:{digest}")]});
    let config = json!({"architecture": architecture, "os": "linux", "config": settings, "rootfs": layers});
    let manifest = json!([{"Config": "config.json", "RepoTags": tags, "Layers": ["layer.tar"]}]);
    let import = r#"cd "$DIR"
                    echo "$CONFIG" >config.json
                    echo "$MANIFEST" >manifest.json
                    tar -cf - manifest.json config.json layer.tar | ctr --namespace k8s.io images import -
                    rm -r "$DIR""#;
    shell.with("CONFIG", config.to_string()).with("MANIFEST", manifest.to_string()).run(import).await.map(drop)
}
