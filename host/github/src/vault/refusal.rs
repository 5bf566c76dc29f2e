//! What a refusal means, in words that are ours and not the server's.

use super::{Error, Fault};
use crate::json::{self, Object};

pub(super) fn of_authority(status: u16, body: Option<Object<'_>>) -> Error {
    let code = body.and_then(|body| json::integer(body.items("error_codes").first()?));
    let remedy = match (status, code) {
        (408 | 429 | 500.., _) => return unavailable("the sign-in authority", status),
        (_, Some(700_027)) => "register the certificate with the application that clientId names, or renew it",
        (_, Some(700_016)) => "it knows no such application in that tenant, so check clientId and tenantId",
        (_, Some(90_002 | 900_023)) => "it knows no such tenant, so check tenantId",
        (_, Some(700_024)) => "check the controller's clock",
        (..400, _) => "it gave no token, so ask the controller's operator to check the vault's authority",
        _ => "check tenantId and clientId, and that the certificate is registered with that application",
    };
    let code = code.map(|code| format!(", AADSTS{code}")).unwrap_or_default();
    Error::new(Fault::Refused, format!("the authority refused the sign-in (HTTP {status}{code}); {remedy}"))
}

pub(super) fn of_vault(status: u16) -> Error {
    let (fault, cause, remedy) = match status {
        408 | 429 | 500.. => return unavailable("the vault", status),
        401 => (Fault::Refused, "the vault refused the application's token", "set tenantId to the vault's tenant"),
        403 => (
            Fault::Refused,
            "the vault denied access",
            "give the application the role Key Vault Secrets User, and check that the secret is enabled \
             and that the vault's firewall admits the controller",
        ),
        404 => (Fault::Missing, "the vault has no such secret", "create it, or correct its name"),
        _ => (Fault::Refused, "the vault redirected or rejected the request", "check the vault's url"),
    };
    Error::new(fault, format!("{cause} (HTTP {status}); {remedy}"))
}

fn unavailable(who: &str, status: u16) -> Error {
    let message = format!("{who} is failing or throttling (HTTP {status}); if this lasts, check Azure's status");
    Error::new(Fault::Unavailable, message)
}
