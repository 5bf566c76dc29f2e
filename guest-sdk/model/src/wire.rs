//! What the SDK's test harness and the engine say to each other, as one line of JSON each way.
//!
//! Outside Paddock's repository the engine is the installed binary, as `paddock policy serve`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Decision, Input, Outcome};

/// Asks the engine to load a chain and to put an input to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    /// The chain, after `default` unless it starts with it.
    pub policies: Vec<Link>,
    /// Without one, the chain is only loaded.
    pub input: Option<Input>,
}

/// One policy of the chain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub name: String,
    pub source: Source,
    pub settings: Value,
}

/// Where a policy's component comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    Builtin(String),
    Module(PathBuf),
}

/// The engine's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Response {
    Loaded,
    Refused(String),
    Decided(Box<Outcome<Decision>>),
}
