use anyhow::Result;
use paddock_sandbox::github::GitHub;
use paddock_sandbox::{PrivateCa, Proxy};
use reqwest::{Certificate, ClientBuilder};

use crate::client::{builder, registration_url, send};

async fn sign_in(client: ClientBuilder, github: &GitHub) -> Result<u16> {
    let request = client.build()?.post(registration_url(github, "orgs/acme"));
    Ok(send(request.bearer_auth(github.token("acme").value)).await?.0)
}

fn trusting(ca: &PrivateCa) -> Result<ClientBuilder> {
    Ok(builder().tls_certs_only([Certificate::from_pem(ca.pem().as_bytes())?]))
}

fn through(client: ClientBuilder, proxy: &Proxy, password: &str) -> Result<ClientBuilder> {
    Ok(client.proxy(reqwest::Proxy::all(proxy.url())?.basic_auth("ci", password)))
}

#[tokio::test]
async fn https_is_trusted_only_with_the_private_ca() -> Result<()> {
    let ca = PrivateCa::generate()?;
    let github = GitHub::start_tls(&ca).await?;
    assert!(sign_in(trusting(&PrivateCa::generate()?)?, &github).await.is_err());
    assert_eq!(sign_in(trusting(&ca)?, &github).await?, 201);
    Ok(())
}

#[tokio::test]
async fn the_proxy_forwards_and_tunnels_only_for_the_right_password() -> Result<()> {
    let ca = PrivateCa::generate()?;
    let (plain, secure) = (GitHub::start().await?, GitHub::start_tls(&ca).await?);
    let proxy = Proxy::start().await?;
    proxy.require("ci", "right");

    assert_eq!(sign_in(through(builder(), &proxy, "wrong")?, &plain).await?, 407);
    assert_eq!(sign_in(through(builder(), &proxy, "right")?, &plain).await?, 201);
    assert!(sign_in(through(trusting(&ca)?, &proxy, "wrong")?, &secure).await.is_err());
    assert_eq!(sign_in(through(trusting(&ca)?, &proxy, "right")?, &secure).await?, 201);

    let requests = proxy.requests();
    let seen: Vec<_> = requests.iter().map(|r| (r.method.as_str(), r.refusal)).collect();
    assert_eq!(seen, [("POST", Some(407)), ("POST", None), ("CONNECT", Some(407)), ("CONNECT", None)]);
    assert_eq!((plain.calls().len(), secure.calls().len()), (1, 1));
    Ok(())
}
