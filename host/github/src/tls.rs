//! Which servers to trust: the system's roots, and a scale set's own bundle.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock, Mutex, PoisonError, Weak},
};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        Resumption,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{self, CryptoProvider},
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};
use sha2::{Digest, Sha256};

use crate::{TransportError, typed_text};

/// Eight for each host that a client speaks to. Room for them is taken at once.
const SESSIONS_KEPT: usize = 48;

static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| Arc::new(crypto::aws_lc_rs::default_provider()));

/// Read once, at the first handshake. An image may have none, which is no error until a server
/// needs one.
static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let found = rustls_native_certs::load_native_certs();
    for error in found.errors {
        tracing::warn!(%error, "cannot read some of the system's CA certificates");
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(found.certs);
    roots
});

/// Bundles in use, by digest: a site gives the same large one to every scale set.
static BUNDLES: Mutex<BTreeMap<[u8; 32], Weak<Trust>>> = Mutex::new(BTreeMap::new());

/// The system's roots and those of one bundle.
#[derive(Debug)]
pub(crate) struct Trust {
    roots: RootCertStore,
    certificates: Vec<CertificateDer<'static>>,
}

impl Trust {
    pub(crate) fn system() -> Arc<Self> {
        Arc::new(Self { roots: RootCertStore::empty(), certificates: Vec::new() })
    }

    pub(crate) fn with_bundle(pem: &[u8]) -> Result<Arc<Self>, TransportError> {
        let digest = Sha256::digest(pem).into();
        let mut bundles = BUNDLES.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(trust) = bundles.get(&digest).and_then(Weak::upgrade) {
            return Ok(trust);
        }
        let trust = Arc::new(Self::parse(pem)?);
        bundles.retain(|_, trust| trust.strong_count() > 0);
        bundles.insert(digest, Arc::downgrade(&trust));
        Ok(trust)
    }

    fn parse(pem: &[u8]) -> Result<Self, TransportError> {
        // Comments between certificates may be in any encoding.
        let text = typed_text::decode(pem).unwrap_or_else(|| String::from_utf8_lossy(pem).into_owned());
        let mut trust = Self { roots: RootCertStore::empty(), certificates: Vec::new() };
        for (_, der) in typed_text::pem_blocks(&text).filter(|(label, _)| *label == "CERTIFICATE") {
            let damaged = TransportError::DamagedCertificate(trust.certificates.len() + 1);
            let certificate = CertificateDer::from(der.ok_or(damaged.clone())?);
            trust.roots.add(certificate.clone()).map_err(|_| damaged)?;
            trust.certificates.push(certificate);
        }
        if trust.certificates.is_empty() { Err(TransportError::NoCertificate) } else { Ok(trust) }
    }

    pub(crate) fn client_config(self: Arc<Self>) -> Result<ClientConfig, rustls::Error> {
        let builder = ClientConfig::builder_with_provider(PROVIDER.clone()).with_safe_default_protocol_versions()?;
        let mut config = builder.dangerous().with_custom_certificate_verifier(self).with_no_client_auth();
        config.resumption = Resumption::in_memory_sessions(SESSIONS_KEPT);
        Ok(config)
    }
}

/// rustls's own checks, over two root stores so that the system's is never copied.
impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        server_name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let parsed = ParsedCertificate::try_from(end_entity)?;
        let algorithms = PROVIDER.signature_verification_algorithms.all;
        let chains_to =
            |roots| verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, algorithms);
        match chains_to(&self.roots) {
            Err(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => chains_to(&SYSTEM_ROOTS)?,
            // `openssl req -x509` marks a self-signed server certificate as a CA. It is trusted when
            // the bundle holds that very certificate. Its dates were checked before this error arose.
            Err(error) if is_ca_used_as_server(&error) && self.certificates.contains(end_entity) => {}
            result => result?,
        }
        verify_server_name(&parsed, server_name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &PROVIDER.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &PROVIDER.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER.signature_verification_algorithms.supported_schemes()
    }
}

fn is_ca_used_as_server(error: &rustls::Error) -> bool {
    let rustls::Error::InvalidCertificate(CertificateError::Other(other)) = error else { return false };
    matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
}
