//! The engine, tested with real guests: the bundled policies, `tests/puppet`, and components
//! written as text where Rust cannot express the fault.

#![cfg(test)]

mod builtins;
mod chain;
mod config;
mod containment;
mod decisions;
mod guests;
mod inputs;
mod loading;
mod records;
mod reload;
mod selectors;
