//! Runners' registrations.

use secrecy::SecretString;
use serde_json::json;

use crate::{
    Client, Error, ErrorKind,
    client::{Call, unless_gone},
    json::Object,
    operation::Operation,
    scale_set::SCALE_SETS,
};

const RUNNERS: &str = "_apis/distributedtask/pools/0/agents";
const GONE: &[ErrorKind] = &[ErrorKind::NotFound, ErrorKind::ScaleSetGone];

/// GitHub's record of a runner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Runner {
    pub id: i64,
    pub name: String,
    /// `None` for a runner that belongs to no scale set.
    pub scale_set_id: Option<i64>,
}

/// A new registration, and the secret with which one runner process can use it.
#[derive(Debug)]
pub struct JitConfig {
    pub runner: Runner,
    pub encoded: SecretString,
}

impl Runner {
    fn decode(runner: Object<'_>) -> Option<Self> {
        Some(Self { id: runner.id("id")?, name: runner.string("name"), scale_set_id: runner.id("runnerScaleSetId") })
    }
}

impl Client {
    /// Registers a runner. `work_folder` may be empty.
    ///
    /// Is not repeated once sent: if the error [may have taken effect](Error::may_have_taken_effect),
    /// a registration of that name may exist.
    pub async fn generate_jit_config(
        &self,
        scale_set_id: i64,
        name: &str,
        work_folder: &str,
    ) -> Result<JitConfig, Error> {
        let call = Call::new(Operation::GenerateJitConfig, format!("{SCALE_SETS}/{scale_set_id}/generatejitconfig"));
        self.call(call.body(json!({ "name": name, "workFolder": work_folder }))).await?.decode(|reply| {
            Some(JitConfig {
                runner: Runner::decode(reply.object("runner")?)?,
                encoded: reply.text("encodedJITConfig")?.into(),
            })
        })
    }

    pub async fn get_runner(&self, id: i64) -> Result<Option<Runner>, Error> {
        let result = self.call(Call::new(Operation::GetRunner, format!("{RUNNERS}/{id}"))).await;
        unless_gone(result, GONE)?.map(|reply| reply.decode(Runner::decode)).transpose()
    }

    /// Looks in every scale set at the config URL, since they share their runners' names.
    pub async fn find_runner(&self, name: &str) -> Result<Option<Runner>, Error> {
        let query = [("agentName", name)];
        self.call(Call::new(Operation::FindRunner, RUNNERS).query(&query)).await?.decode_match(Runner::decode)
    }

    /// Succeeds also if the runner is already gone, and fails with [`ErrorKind::JobStillRunning`]
    /// if it is busy.
    pub async fn remove_runner(&self, id: i64) -> Result<(), Error> {
        let result = self.call(Call::new(Operation::RemoveRunner, format!("{RUNNERS}/{id}"))).await;
        unless_gone(result, GONE).map(drop)
    }
}
