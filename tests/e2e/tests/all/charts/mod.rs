//! The Helm charts, through real Helm: what they render, and what a real API server makes of it.

#[cfg(feature = "arc")]
mod from_arc;
pub(crate) mod helm;
mod installing;
mod rendering;
mod running;
