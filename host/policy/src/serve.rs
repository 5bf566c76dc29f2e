//! The engine's end of the SDK's test harness.
//!
//! The harness links no wasmtime. In a policy project it runs `paddock policy build DIR`, which
//! leaves `DIR/policy.wasm`, and then talks to `paddock policy serve`, which is [`serve`] on
//! standard input and output. Tests in this repository hand it [`answer`] instead.

use std::io::{self, BufRead, Write};

use serde_json::json;

use crate::wire::{Link, Request, Response, Source};
use crate::{Chain, LoadError, Module, Options, Policy};

/// Answers each line of `requests` with one line, until they end.
pub fn serve(requests: impl BufRead, mut responses: impl Write) -> io::Result<()> {
    for request in requests.lines() {
        writeln!(responses, "{}", answer(&request?))?;
        responses.flush()?;
    }
    Ok(())
}

/// The [`Response`] to a [`Request`], both as JSON.
pub fn answer(request: &str) -> String {
    let response = match serde_json::from_str(request) {
        Ok(request) => respond(request).unwrap_or_else(|error| Response::Refused(error.message)),
        Err(error) => Response::Refused(format!(
            "this paddock does not understand the harness ({error}); use a paddock as new as the SDK"
        )),
    };
    json!(response).to_string()
}

fn respond(request: Request) -> Result<Response, LoadError> {
    let policies = request.policies.into_iter().map(policy).collect::<Result<_, _>>()?;
    let chain = Chain::new(policies, &Options::default())?;
    Ok(request.input.map_or(Response::Loaded, |input| Response::Decided(Box::new(chain.decide(&input)))))
}

fn policy(link: Link) -> Result<Policy, LoadError> {
    let module = match &link.source {
        Source::Builtin(name) => Module::builtin(name),
        Source::Module(path) => Module::from_file(path),
    };
    module
        .and_then(|module| Policy::new(&link.name, module, link.settings))
        .map_err(|error| error.at(format_args!("policy {}", link.name)))
}
