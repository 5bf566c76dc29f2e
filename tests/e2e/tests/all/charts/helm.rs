//! Running Helm on one release.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use paddock_e2e::{Cluster, Object, Scratch, parse_manifests};
use serde_json::{Value, json};
use tokio::process::Command;

pub(crate) const HELMS: [&str; 2] = ["helm3", "helm4"];
pub(crate) const CONTROLLER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../charts/paddock");
pub(crate) const SCALE_SET: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../charts/paddock-scale-set");

pub(crate) struct Release {
    program: &'static str,
    name: String,
    namespace: String,
    kubeconfig: PathBuf,
    home: Scratch,
}

impl Release {
    /// With no cluster to ask.
    pub(crate) fn new(program: &'static str, namespace: &str, name: &str) -> Result<Self> {
        let home = Scratch::new()?;
        let kubeconfig = home.write("kubeconfig", "")?;
        Ok(Self { program, name: name.into(), namespace: namespace.into(), kubeconfig, home })
    }

    pub(crate) fn on(self, cluster: &Cluster) -> Self {
        Self { kubeconfig: cluster.admin_kubeconfig(), ..self }
    }

    pub(crate) async fn render(&self, chart: impl AsRef<Path>, values: &Value) -> Result<Vec<Value>> {
        parse_manifests(&self.with_chart(&["template", "--kube-version=1.34.0"], chart.as_ref(), values).await?)
    }

    /// Installs or upgrades, and returns what Helm printed.
    pub(crate) async fn apply(&self, chart: impl AsRef<Path>, values: &Value, flags: &[&str]) -> Result<String> {
        self.with_chart(&[&["upgrade", "--install", "--create-namespace"], flags].concat(), chart.as_ref(), values)
            .await
    }

    /// The objects of the installed release, as rendered.
    pub(crate) async fn manifest(&self) -> Result<Vec<Value>> {
        parse_manifests(&self.run(&["get", "manifest", &self.name]).await?)
    }

    pub(crate) async fn uninstall(&self) -> Result<()> {
        self.run(&["uninstall", &self.name]).await.map(drop)
    }

    /// A chart that renders just these objects, to stand for a release of another chart.
    pub(crate) fn chart_of(&self, objects: &[Value]) -> Result<PathBuf> {
        for (index, object) in objects.iter().enumerate() {
            self.home.write(&format!("other/templates/{index}.yaml"), object.to_string())?;
        }
        self.home.write("other/Chart.yaml", "{apiVersion: v2, name: other, version: 1.0.0}")?;
        Ok(self.home.path().join("other"))
    }

    /// The chart, packaged as another version.
    pub(crate) async fn package(&self, chart: &str, version: &str) -> Result<PathBuf> {
        self.run(&["package", chart, "--version", version, "--app-version", version]).await?;
        let name = Path::new(chart).file_name().context("the chart has no name")?.display();
        Ok(self.home.path().join(format!("{name}-{version}.tgz")))
    }

    async fn with_chart(&self, command: &[&str], chart: &Path, values: &Value) -> Result<String> {
        self.home.write("values.yaml", values.to_string())?;
        self.run(&[command, &[&self.name, &chart.to_string_lossy(), "--values=values.yaml"]].concat()).await
    }

    async fn run(&self, arguments: &[&str]) -> Result<String> {
        let output = Command::new(self.program)
            .args(arguments)
            .args(["--namespace", &self.namespace])
            .current_dir(self.home.path())
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HOME", self.home.path())
            .env("KUBECONFIG", &self.kubeconfig)
            .output()
            .await
            .with_context(|| format!("starting {}; `make test` provides it", self.program))?;
        ensure!(
            output.status.success(),
            "{} {}: {}",
            self.program,
            arguments[0],
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(String::from_utf8(output.stdout)?)
    }
}

/// The values that the scale set's chart requires, with these laid over them.
pub(crate) fn scale_set_values(mut values: Value) -> Value {
    for (key, value) in
        [("githubConfigUrl", json!("http://127.0.0.1:9/acme")), ("githubConfigSecret", json!({"github_token": "t"}))]
    {
        if values.get(key).is_none() {
            values[key] = value;
        }
    }
    values
}

/// The object of a kind whose name ends as given.
pub(crate) fn find<'a>(objects: &'a [Value], kind: &str, ending: &str) -> Result<&'a Value> {
    let found = objects.iter().find(|object| object["kind"] == kind && object.name().ends_with(ending));
    found.with_context(|| format!("there is no {kind} *{ending}"))
}
