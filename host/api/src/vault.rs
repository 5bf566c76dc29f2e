//! The vault that a scale set names. Whether it may use that vault is the operator's to say.

use std::path::PathBuf;

use url::Url;

use crate::connection::Connection;

/// `spec.vaultConfig`, less its proxy. The ids are safe in a URL's path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyVault {
    pub url: Url,
    pub tenant_id: String,
    pub client_id: String,
    /// To be compared with the operator's, and never opened.
    pub certificate_path: PathBuf,
}

impl KeyVault {
    pub(crate) fn of(connection: &Connection) -> Result<Option<Self>, String> {
        const FIELD: &str = "spec.vaultConfig.azureKeyVault";
        let Some(vault) = connection.vault() else { return Ok(None) };
        // The second is how ARC's experimental chart writes it.
        if !matches!(vault.r#type.trim(), "azure_key_vault" | "azureKeyVault") {
            return Err("spec.vaultConfig.type is not a known kind of vault. Set it to azure_key_vault.".into());
        }
        let azure = (vault.azure_key_vault.as_ref())
            .ok_or(format!("{FIELD} is missing. Give its url, tenantId, clientId and certificatePath."))?;
        let url = https_origin(&azure.url)
            .map_err(|cause| format!("{FIELD}.url {cause}. Write it as https://NAME.vault.azure.net."))?;
        let id = |field: &str, text: &str, what: &str| {
            let text = text.trim();
            let valid = text.len() <= 253
                && text.starts_with(|c: char| c.is_ascii_alphanumeric())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-'));
            valid.then(|| text.to_owned()).ok_or(format!("{FIELD}.{field} is not an id. Set it to the {what}."))
        };
        let tenant_id = id("tenantId", &azure.tenant_id, "application's Directory (tenant) ID")?;
        let client_id = id("clientId", &azure.client_id, "Application (client) ID")?;
        match azure.certificate_path.trim() {
            "" => Err(format!("{FIELD}.certificatePath is empty. Ask the controller's operator for the path.")),
            path => Ok(Some(Self { url, tenant_id, client_id, certificate_path: path.into() })),
        }
    }
}

/// Reads `https://HOST[:PORT]`. The error completes a sentence about the text, and does not repeat it.
pub fn https_origin(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text.trim()).ok().filter(|url| url.scheme() == "https").ok_or("is not an https:// URL")?;
    let bare = url.username().is_empty() && url.password().is_none() && url.query().or(url.fragment()).is_none();
    if !bare || !url.path().trim_matches('/').is_empty() {
        return Err("has more than a host and a port");
    }
    url.join("/").map_err(|_| "is not an https:// URL")
}

/// By Azure's rule.
pub fn is_secret_name(name: &str) -> bool {
    (1..=127).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn vault(kind: &str, field: &str, value: &str) -> Result<Option<KeyVault>, String> {
        let mut azure: Value =
            json!({"url": "https://ci.vault.example", "tenantId": "t", "clientId": "c", "certificatePath": "/c.pem"});
        azure[field] = value.into();
        KeyVault::of(&serde_json::from_value(json!({"vaultConfig": {"type": kind, "azureKeyVault": azure}})).unwrap())
    }

    #[test]
    fn pasted_forms_equal_the_clean_one_and_no_type_means_no_vault() {
        let clean = vault("azure_key_vault", "tenantId", "t").unwrap();
        assert!(clean.is_some());
        assert_eq!(vault("azureKeyVault", "url", " https://CI.vault.example:443//\n").unwrap(), clean);
        assert_eq!(vault("", "url", "anything"), Ok(None));
    }

    #[test]
    fn nothing_but_a_host_and_ids_can_reach_a_url() {
        for (field, value) in [
            ("url", "http://ci.vault.example"),
            ("url", "https://ci.vault.example/secrets/github"),
            ("url", "https://ci.vault.example@other.example"),
            ("tenantId", ".."),
            ("tenantId", "t/other"),
            ("clientId", ""),
            ("certificatePath", " "),
        ] {
            let mistake = vault("azure_key_vault", field, value).unwrap_err();
            assert!(mistake.starts_with(&format!("spec.vaultConfig.azureKeyVault.{field} ")), "{mistake}");
        }
    }
}
