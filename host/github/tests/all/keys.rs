//! An App key, made for this run.

use std::sync::LazyLock;

use aws_lc_rs::{
    encoding::AsDer,
    rsa::{KeyPair, KeySize},
    signature::KeyPair as _,
};
use base64::{Engine, prelude::BASE64_STANDARD};

pub(crate) struct AppKey {
    pub(crate) pkcs1: String,
    pub(crate) pkcs8: String,
    pub(crate) public_der: Vec<u8>,
}

pub(crate) static APP_KEY: LazyLock<AppKey> = LazyLock::new(|| {
    let pair = KeyPair::generate(KeySize::Rsa2048).unwrap();
    let der = pair.as_der().unwrap();
    AppKey {
        // For a key of this size, PKCS#8 is a 26-byte header before PKCS#1.
        pkcs1: pem("RSA PRIVATE KEY", &der.as_ref()[26..]),
        pkcs8: pem("PRIVATE KEY", der.as_ref()),
        public_der: pair.public_key().as_ref().to_vec(),
    }
});

pub(crate) fn pem(label: &str, der: &[u8]) -> String {
    let lines: Vec<_> = der.chunks(48).map(|chunk| BASE64_STANDARD.encode(chunk)).collect();
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"))
}
