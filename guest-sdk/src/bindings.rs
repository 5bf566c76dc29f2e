//! The host's functions, generated from `wit/`.

#![allow(unsafe_code, unreachable_pub, missing_docs, clippy::all, reason = "generated code")]

wit_bindgen::generate!({ path: "../wit", world: "imports" });

pub(crate) use self::paddock::policy as wit;
