use base64::{Engine, prelude::BASE64_STANDARD};
use paddock_github::{Credentials, CredentialsError};
use proptest::{collection::vec, prelude::*, sample::select};

use crate::keys::{APP_KEY, pem};

const KEYS: [&str; 4] = ["github_token", "github_app_id", "github_app_installation_id", "github_app_private_key"];

fn read<V: AsRef<[u8]>>(data: &[(&str, V)]) -> Result<Credentials, CredentialsError> {
    Credentials::from_secret(&data.iter().map(|(key, value)| (key.to_string(), value.as_ref().to_vec())).collect())
}

pub(crate) fn app(id: &str, installation: &str, key: &str) -> Result<Credentials, CredentialsError> {
    read(&[(KEYS[1], id), (KEYS[2], installation), (KEYS[3], key)])
}

fn message(result: Result<Credentials, CredentialsError>) -> String {
    result.unwrap_err().to_string()
}

/// A value as some editor or shell would save it.
fn saved(value: &str, before: &str, after: &str, encoding: u8) -> Vec<u8> {
    let text = format!("{before}{value}{after}");
    let marked = format!("\u{feff}{text}");
    match encoding {
        0 => text.into_bytes(),
        1 => marked.into_bytes(),
        2 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    }
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn a_token_is_the_same_however_it_was_saved(
        token in "ghp_[A-Za-z0-9]{36}",
        quote in select(&["", "\"", "'"][..]),
        before in "[ \t\r\n]{0,2}",
        after in "[ \t\r\n]{0,3}",
        encoding in 0..4u8,
    ) {
        let messy = saved(&format!("{quote}{token}{quote}"), &before, &after, encoding);
        let clean = read(&[(KEYS[0], &token)]).unwrap();
        prop_assert_eq!(read(&[(KEYS[0], messy)]).unwrap().fingerprint(), clean.fingerprint());
    }

    #[test]
    fn no_data_causes_a_panic_or_is_quoted(
        data in vec((select(&KEYS[..]), prop_oneof![vec(any::<u8>(), 0..40), vec(b' '..b'~', 0..8)]), 0..6),
    ) {
        let marked: Vec<_> = data.into_iter().map(|(key, bytes)| (key, [b"s3cr3t", &bytes[..]].concat())).collect();
        let result = read(&marked);
        let shown = format!("{result:?} {:?}", result.as_ref().map_err(ToString::to_string));
        prop_assert!(!shown.contains("s3cr3t"), "{}", shown);
    }
}

proptest! {
    #![proptest_config(crate::seeded(40))]

    #[test]
    fn an_app_is_the_same_however_it_was_saved(
        id in 1..1u64 << 40,
        pkcs1 in any::<bool>(),
        line_break in select(&["\n", "\r\n", "\\n", "\\r\\n", "\\\\n", " ", "\n    ", ""][..]),
        encoding in 0..4u8,
    ) {
        let key = if pkcs1 { &APP_KEY.pkcs1 } else { &APP_KEY.pkcs8 };
        let messy = read(&[
            (KEYS[1], saved(&format!("{:e}", id as f64).replace('e', "e+0"), "", "\n", encoding)),
            (KEYS[2], saved(&format!("{id}.0"), " ", "\r\n", encoding)),
            (KEYS[3], saved(&key.replace('\n', line_break), "", "", encoding)),
        ]);
        let clean = app(&id.to_string(), &id.to_string(), &APP_KEY.pkcs1).unwrap();
        prop_assert_eq!(messy.unwrap().fingerprint(), clean.fingerprint());
    }
}

#[test]
fn a_key_that_was_encoded_twice_is_read() {
    let twice = app("1", "2", &BASE64_STANDARD.encode(&APP_KEY.pkcs1)).unwrap();
    assert_eq!(twice.fingerprint(), app("1", "2", &APP_KEY.pkcs1).unwrap().fingerprint());
}

#[test]
fn different_credentials_have_different_fingerprints() {
    let key = &APP_KEY.pkcs1;
    let all = [
        app("1", "23", key),
        app("12", "3", key),
        app("Iv1.0a", "3", key),
        read(&[(KEYS[0], "a")]),
        read(&[(KEYS[0], "b")]),
    ];
    let distinct: std::collections::BTreeSet<_> = all.iter().map(|each| each.as_ref().unwrap().fingerprint()).collect();
    assert_eq!(distinct.len(), all.len());
}

#[test]
fn a_bad_key_is_explained() {
    let elliptic = rcgen::KeyPair::generate().unwrap().serialize_pem();
    for (key, problem) in [
        ("/home/me/app.pem".to_owned(), "holds no PEM private key"),
        (pem("PUBLIC KEY", b"x"), "holds no PEM private key"),
        (pem("ENCRYPTED PRIVATE KEY", b"x"), "passphrase"),
        (pem("OPENSSH PRIVATE KEY", b"x"), "not an RSA key"),
        (APP_KEY.pkcs1[..500].to_owned(), "cut short"),
        (APP_KEY.pkcs1.repeat(2), "more than one"),
        (pem("RSA PRIVATE KEY", b"not a key"), "not a sound RSA key"),
        (elliptic, "not a sound RSA key"),
        ("x".repeat(70_000), "longer than 64 KiB"),
    ] {
        let message = message(app("1", "2", &key));
        assert!(message.starts_with(KEYS[3]) && message.contains(problem) && message.contains(".pem"), "{message}");
    }
}

#[test]
fn an_id_that_is_not_certain_is_refused() {
    for id in ["0", "-5", "1.5", "1e30", "12 34", "1,234", "${APP_ID}", "my-app"] {
        assert!(message(app(id, "2", &APP_KEY.pkcs1)).starts_with("github_app_id is"), "{id}");
        assert!(message(app("1", id, &APP_KEY.pkcs1)).starts_with("github_app_installation_id is"), "{id}");
    }
}

#[test]
fn what_is_missing_or_surplus_is_named() {
    assert_eq!(read(&[(KEYS[0], " \n")]).unwrap_err(), CredentialsError::Missing);
    assert_eq!(
        message(read(&[(KEYS[1], "1")])),
        "the GitHub App is incomplete: set github_app_installation_id and github_app_private_key"
    );
    assert_eq!(
        message(read(&[("GITHUB-TOKEN", "x")])),
        "the key \"GITHUB-TOKEN\" is misspelt: rename it to github_token"
    );
    assert_eq!(read(&KEYS.map(|key| (key, "1"))).unwrap_err(), CredentialsError::Ambiguous);
    assert!(message(read(&[(KEYS[0], "Bearer abc")])).starts_with("github_token contains a space"));
}

#[test]
fn a_token_wins_over_part_of_an_app() {
    let credentials = read(&[(KEYS[0], "abc"), (KEYS[1], "1"), (KEYS[3], "")]).unwrap();
    assert_eq!(format!("{credentials:?}"), "Credentials(token)");
}
