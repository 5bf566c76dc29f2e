//! A client for GitHub's runner scale sets. Internal to Paddock: its API may change in any release.
//!
//! - [`Credentials`] and [`Transport`] validate what a user gave, once.
//! - [`Client`] joins them with a config URL. Its calls live in `scale_set`, `runner` and `session`.
//! - [`Session`] long-polls one scale set's queue for [`Message`]s.
//! - `auth` exchanges credentials for the Actions service's token, and `token_cache` shares it.
//! - `http` sends one request within its [`Limits`], and `diagnosis` turns a failure into an [`Error`].
//! - An [`Observer`] is told of each request.
//! - `json` reads replies as leniently as GitHub's own client does.
//! - [`vault`] reads credentials from Azure Key Vault, over the same kind of transport.

mod app_key;
mod auth;
mod client;
mod credentials;
mod diagnosis;
mod error;
mod http;
mod json;
mod limits;
mod message;
mod observer;
mod operation;
mod proxy;
mod runner;
mod scale_set;
mod session;
mod tls;
mod token_cache;
mod transport;
mod typed_text;
pub mod vault;

pub use client::Client;
pub use credentials::{Credentials, CredentialsError};
pub use error::{Error, ErrorKind, RequestIds};
pub use limits::Limits;
pub use message::{Event, Job, JobRunner, Message, Statistics};
pub use observer::{Exchange, Observer, RateLimit, observed};
pub use proxy::{Proxy, ProxyServer};
pub use runner::{JitConfig, Runner};
pub use scale_set::{DEFAULT_RUNNER_GROUP_ID, RunnerGroup, ScaleSet, ScaleSetSpec};
pub use session::{Session, SessionId};
pub use transport::{Transport, TransportError, Transports};
