//! A certificate authority that exists for one run.

use std::sync::Arc;

use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::{ServerConfig, crypto};
use uuid::Uuid;

/// Signs certificates for servers on loopback.
pub struct PrivateCa {
    issuer: CertifiedIssuer<'static, KeyPair>,
}

impl PrivateCa {
    pub fn generate() -> Result<Self> {
        let mut params = CertificateParams::default();
        // Unique, so that several of these can share a bundle.
        params.distinguished_name.push(DnType::CommonName, format!("Sandbox {}", Uuid::new_v4()));
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        Ok(Self { issuer: CertifiedIssuer::self_signed(params, KeyPair::generate()?)? })
    }

    /// The certificate for clients to trust.
    pub fn pem(&self) -> String {
        self.issuer.pem()
    }

    pub(crate) fn issue_for_loopback(&self) -> Result<(rcgen::Certificate, KeyPair)> {
        // The last is where a real pod looks for the API server.
        let mut params = CertificateParams::new(["127.0.0.1", "localhost", "10.96.0.1"].map(String::from))?;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        Ok((params.signed_by(&key, &self.issuer)?, key))
    }

    pub(crate) fn acceptor(&self) -> Result<TlsAcceptor> {
        let (certificate, key) = self.issue_for_loopback()?;
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key.into())?;
        Ok(TlsAcceptor::from(Arc::new(config)))
    }
}
