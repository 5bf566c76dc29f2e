use std::{collections::HashSet, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use paddock_github::{Client, Error, ErrorKind, Proxy, ProxyServer, Transport, TransportError, Transports};
use rcgen::{BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, pki_types::PrivateKeyDer};
use secrecy::ExposeSecret;
use serde_json::json;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::{keys::pem, server::*};

fn params(host: &str, is_ca: bool) -> CertificateParams {
    let mut params = CertificateParams::new([host.to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, host);
    params.is_ca = if is_ca { IsCa::Ca(BasicConstraints::Unconstrained) } else { IsCa::NoCa };
    params
}

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    CertifiedIssuer::self_signed(params(name, true), KeyPair::generate().unwrap()).unwrap()
}

/// Serves TLS in front of a scripted server, and returns both with the front's origin.
async fn secure_server(certificate: &Certificate, key: &KeyPair) -> (Server, String) {
    let config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], PrivateKeyDer::try_from(key.serialize_der()).unwrap())
        .unwrap();
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("https://{}", listener.local_addr().unwrap());
    let server = Server::start().await;
    server.on(EXCHANGE, [ok(json!({ "url": origin, "token": "admin" }))]);
    let backend = server.origin.replace("http://", "");
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (handshake, backend) = (acceptor.accept(stream), backend.clone());
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut handshake.await?, &mut TcpStream::connect(backend).await?).await
            });
        }
    });
    (server, origin)
}

async fn sign_in(origin: &str, proxy: &Proxy, bundle: Option<&str>) -> Result<(), Error> {
    let transport = Transport::new(Some(proxy), bundle.map(str::as_bytes)).unwrap();
    Client::with_limits(format!("{origin}/acme").parse().unwrap(), token(), &transport, limits()).authenticate().await
}

async fn tls_failure(origin: &str, bundle: Option<&str>) -> String {
    let error = sign_in(origin, &Proxy::default(), bundle).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Tls, "{error}");
    error.to_string()
}

#[tokio::test]
async fn every_certificate_of_a_bundle_is_trusted_by_that_transport_alone() {
    let (ours, other, key) = (authority("ours"), authority("other"), KeyPair::generate().unwrap());
    let (_, origin) = secure_server(&params("127.0.0.1", false).signed_by(&key, &ours).unwrap(), &key).await;

    let bundle = format!("\u{feff}# Site CAs\n{}\n{}", other.pem(), ours.pem()).replace('\n', "\r\n");
    let _in_use = Transport::new(None, Some(bundle.as_bytes())).unwrap();
    sign_in(&origin, &Proxy::default(), Some(&bundle)).await.unwrap();
    assert!(tls_failure(&origin, None).await.contains("githubServerTLS"));
    assert!(tls_failure(&origin, Some(&other.pem())).await.contains("githubServerTLS"));
}

#[tokio::test]
async fn a_self_signed_server_is_trusted_only_if_it_is_in_the_bundle_current_and_rightly_named() {
    for is_ca in [true, false] {
        let serve = async |params: CertificateParams| {
            let key = KeyPair::generate().unwrap();
            let certificate = params.self_signed(&key).unwrap();
            (secure_server(&certificate, &key).await.1, certificate.pem())
        };
        let (origin, own) = serve(params("127.0.0.1", is_ca)).await;
        sign_in(&origin, &Proxy::default(), Some(&own)).await.unwrap();

        let (impostor, _) = serve(params("127.0.0.1", is_ca)).await;
        assert!(tls_failure(&impostor, Some(&own)).await.contains("not signed by a trusted CA"));

        let (origin, own) = serve(params("git.example.com", is_ca)).await;
        assert!(tls_failure(&origin, Some(&own)).await.contains("is for another name"));

        let mut expired = params("127.0.0.1", is_ca);
        expired.not_after = rcgen::date_time_ymd(2001, 1, 1);
        let (origin, own) = serve(expired).await;
        assert!(tls_failure(&origin, Some(&own)).await.contains("has expired"));
    }
}

#[tokio::test]
async fn a_secure_server_cannot_send_tokens_into_the_clear() {
    let key = KeyPair::generate().unwrap();
    let certificate = params("127.0.0.1", false).self_signed(&key).unwrap();
    let (server, origin) = secure_server(&certificate, &key).await;
    server.on(EXCHANGE, [server.grant("admin")]);
    let error = sign_in(&origin, &Proxy::default(), Some(&certificate.pem())).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadReply);
}

/// The environment is the process's, so this test runs its client in a copy of itself.
#[tokio::test]
async fn the_environment_supplies_the_roots_and_the_default_proxy() {
    if let Ok(origin) = std::env::var("SIGN_IN_AT") {
        let transport = Transport::new(None, Some(authority("unrelated").pem().as_bytes())).unwrap();
        let client = Client::new(format!("{origin}/acme").parse().unwrap(), token(), &transport);
        return client.authenticate().await.unwrap();
    }
    let sign_in_with = async |origin: &str, variables: &[(&str, &str)]| {
        let mut copy = tokio::process::Command::new(std::env::current_exe().unwrap());
        copy.arg("the_environment_supplies").env_clear().env("SIGN_IN_AT", origin).envs(variables.iter().copied());
        assert!(copy.output().await.unwrap().status.success(), "{variables:?}");
    };

    let (system, key) = (authority("system"), KeyPair::generate().unwrap());
    let (github, origin) = secure_server(&params("127.0.0.1", false).signed_by(&key, &system).unwrap(), &key).await;
    let roots = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&roots, system.pem()).unwrap();
    sign_in_with(&origin, &[("SSL_CERT_FILE", roots.path().to_str().unwrap())]).await;
    assert_eq!(github.count(EXCHANGE), 1);

    let proxy = Server::start().await;
    sign_in_with(&github.origin, &[("http_proxy", &proxy.origin), ("SSL_CERT_FILE", "/dev/null")]).await;
    assert_eq!(proxy.count(EXCHANGE), 1);
}

#[test]
fn a_bad_bundle_is_explained() {
    let read = |bundle: &str| Transport::new(None, Some(bundle.as_bytes())).unwrap_err();
    let good = authority("ours").pem();
    assert_eq!(read("ca.crt"), TransportError::NoCertificate);
    assert_eq!(read(&format!("{good}{}", &good[..100])), TransportError::DamagedCertificate(2));
    assert_eq!(read(&pem("CERTIFICATE", b"junk")), TransportError::DamagedCertificate(1));
}

#[tokio::test]
async fn a_proxy_gets_its_credentials_exactly() {
    let (github, proxy) = (Server::start().await, Server::start().await);
    let server = ProxyServer::new(&proxy.origin.replace("http://", " ")).unwrap();
    let server = server.with_credentials(b"corp\\me\n", b"p%41 @:/+\r\n").unwrap();
    assert!(!format!("{server:?}").contains("corp"));
    assert!(
        server.url_with_credentials().expose_secret().starts_with("http://corp%5Cme:p%2541%20%40%3A%2F%2B@127.0.0.1:")
    );

    sign_in(&github.origin, &Proxy { http: Some(server), ..Proxy::default() }, None).await.unwrap();
    assert_eq!(github.count(""), 0);
    assert_eq!(
        proxy.last().header("proxy-authorization"),
        format!("Basic {}", BASE64_STANDARD.encode("corp\\me:p%41 @:/+"))
    );
}

#[tokio::test]
async fn equal_settings_share_connections() {
    let (github, transports) = (Server::start().await, Transports::default());
    let url = || format!("{}/acme", github.origin).parse().unwrap();
    let clients =
        [(); 20].map(|()| Client::new(url(), token(), &transports.get(Some(&Proxy::default()), None).unwrap()));
    let mut connections = HashSet::new();
    for client in &clients {
        client.authenticate().await.unwrap();
        connections.insert(github.last().peer);
    }
    // Not just one: a request may start before the last one's connection is back in the pool.
    assert!(connections.len() < clients.len());
}

#[tokio::test]
async fn a_shared_transport_lends_neither_its_proxy_password_nor_its_cas() {
    let (github, proxy, transports) = (Server::start().await, Server::start().await, Transports::default());
    let mut in_use = Vec::new();
    let mut client = |origin: &str, proxy: &Proxy, bundle: Option<&str>| {
        let transport = transports.get(Some(proxy), bundle.map(str::as_bytes)).unwrap();
        in_use.push(transport.clone());
        Client::with_limits(format!("{origin}/acme").parse().unwrap(), token(), &transport, limits())
    };
    for password in ["one", "other"] {
        let server = ProxyServer::new(&proxy.origin).unwrap().with_credentials(b"me", password.as_bytes()).unwrap();
        client(&github.origin, &Proxy { http: Some(server), ..Proxy::default() }, None).authenticate().await.unwrap();
        let expected = format!("Basic {}", BASE64_STANDARD.encode(format!("me:{password}")));
        assert_eq!(proxy.last().header("proxy-authorization"), expected);
    }

    let (ours, key) = (authority("ours"), KeyPair::generate().unwrap());
    let (_, origin) = secure_server(&params("127.0.0.1", false).signed_by(&key, &ours).unwrap(), &key).await;
    client(&origin, &Proxy::default(), Some(&ours.pem())).authenticate().await.unwrap();
    for bundle in [None, Some(authority("other").pem())] {
        let refusal = client(&origin, &Proxy::default(), bundle.as_deref()).authenticate().await.unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::Tls);
    }
}

#[tokio::test]
async fn no_proxy_takes_ranges_addresses_and_names() {
    for (host, entry, bypassed) in [
        ("127.0.0.1", "127.0.0.0/8", true),
        ("127.0.0.1", "10.0.0.0/8", false),
        ("127.0.0.1", "example.com, 127.0.0.1:443", true),
        ("127.0.0.1", "*", true),
        ("localhost", "*.localhost", true),
        ("localhost", "host", false),
    ] {
        let (github, proxy) = (Server::start().await, Server::start().await);
        let settings = Proxy { http: ProxyServer::new(&proxy.origin).ok(), https: None, no_proxy: vec![entry.into()] };
        sign_in(&github.origin.replace("127.0.0.1", host), &settings, None).await.unwrap();
        assert_eq!(proxy.count("") == 0, bypassed, "{entry}");
    }
}

#[tokio::test]
async fn a_proxy_that_refuses_a_tunnel_is_blamed() {
    let (github, proxy) = (Server::start().await, Server::start().await);
    let settings = Proxy { https: ProxyServer::new(&proxy.origin).ok(), ..Proxy::default() };
    for (code, remedy) in [(407, "credentialSecretRef"), (403, "noProxy")] {
        proxy.on("CONNECT", [status(code)]);
        let error = sign_in(&github.origin.replace("http", "https"), &settings, None).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Proxy && error.to_string().contains(remedy), "{error}");
    }
}

#[tokio::test]
async fn a_call_that_could_not_connect_had_no_effect() {
    // Bound, so that the port is ours, but not listening.
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let server = Server::start().await;
    server.on(
        EXCHANGE,
        [ok(json!({ "url": format!("http://{}/?query-secret", closed.local_addr().unwrap()), "token": "t" }))],
    );
    let error = server.client().generate_jit_config(7, "r", "").await.unwrap_err();
    assert_eq!((error.kind(), error.may_have_taken_effect()), (ErrorKind::Transient, false));
    assert!(!format!("{error:?}").contains("-secret"));
}

#[test]
fn bad_proxy_settings_are_explained_without_the_url() {
    assert_eq!(ProxyServer::new("socks5://proxy:1080").unwrap_err(), TransportError::ProxyScheme);
    let message = ProxyServer::new("http://me:hunter2@proxy:port").unwrap_err().to_string();
    assert_eq!(message, "the proxy URL is invalid (invalid port number): write it as http://host:port");
    let proxy = Proxy { no_proxy: vec!["10.0.0.0/33".into()], ..Proxy::default() };
    assert!(matches!(Transport::new(Some(&proxy), None), Err(TransportError::NoProxyRange(_))));
}
