//! What a user asked of the API server, from the server's own audit log.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

/// The user name of the garbage collector and Kubernetes' other controllers.
pub const CONTROLLER_MANAGER_USER: &str = "system:kube-controller-manager";
const WRITE_VERBS: [&str; 5] = ["create", "update", "patch", "delete", "deletecollection"];

/// Records every request of ServiceAccounts, and the writes of Kubernetes' controllers.
pub(super) fn policy() -> Value {
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [
            // A watch is logged when it starts, and not again when it ends.
            {"level": "Metadata", "userGroups": ["system:serviceaccounts"], "verbs": ["watch"],
             "omitStages": ["ResponseComplete"]},
            {"level": "Metadata", "userGroups": ["system:serviceaccounts"]},
            {"level": "Metadata", "users": [CONTROLLER_MANAGER_USER], "verbs": WRITE_VERBS},
        ],
    })
}

/// One user's requests from the moment this was made.
///
/// A request is logged as it ends, which can be just after its effect is visible.
pub struct Audit {
    log: PathBuf,
    start: u64,
    user: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiRequest {
    pub verb: String,
    /// In plural, with any subresource: `pods`, `autoscalingrunnersets/status`.
    pub resource: String,
    pub namespace: String,
    pub name: String,
    pub status: u64,
    pub dry_run: bool,
}

impl ApiRequest {
    /// Whether it asked for a change. Refused ones and dry runs count: they cost the server too.
    pub fn is_write(&self) -> bool {
        WRITE_VERBS.contains(&self.verb.as_str())
    }

    fn from_event(event: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let object = &event["objectRef"];
        let mut resource = text(&object["resource"]);
        if let Some(subresource) = object["subresource"].as_str() {
            resource = format!("{resource}/{subresource}");
        }
        Self {
            verb: text(&event["verb"]),
            resource,
            namespace: text(&object["namespace"]),
            name: text(&object["name"]),
            status: event["responseStatus"]["code"].as_u64().unwrap_or_default(),
            dry_run: text(&event["requestURI"]).contains("dryRun=All"),
        }
    }
}

impl Audit {
    pub(super) fn from_now(log: PathBuf, user: &str) -> Result<Self> {
        Ok(Self { start: fs::metadata(&log)?.len(), log, user: user.to_owned() })
    }

    pub fn requests(&self) -> Result<Vec<ApiRequest>> {
        let mut log = File::open(&self.log)?;
        log.seek(SeekFrom::Start(self.start))?;
        let mut bytes = Vec::new();
        log.read_to_end(&mut bytes)?;
        let mention = format!(r#""user":{{"username":{}"#, json!(self.user));
        let text = String::from_utf8_lossy(&bytes);
        // The first and last lines may have been caught halfway through their writing.
        let whole = text.split_inclusive('\n').filter(|l| l.starts_with(r#"{"kind""#) && l.ends_with('\n'));
        whole
            .filter(|line| line.contains(&mention))
            .map(|line| Ok(ApiRequest::from_event(&serde_json::from_str(line)?)))
            .collect()
    }

    pub fn writes(&self) -> Result<Vec<ApiRequest>> {
        Ok(self.requests()?.into_iter().filter(ApiRequest::is_write).collect())
    }
}
