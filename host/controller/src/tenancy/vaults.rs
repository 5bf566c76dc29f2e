//! The file in which the operator binds vaults and certificates to namespaces.

use std::path::{Path, PathBuf};

use paddock_api::{
    names,
    vault::{KeyVault, https_origin, is_secret_name},
};
use paddock_policy::yaml::{self, Spanned};
use serde::Deserialize;
use url::Url;

const PUBLIC_AUTHORITY: &str = "https://login.microsoftonline.com";
/// Azure's SDK, and so ARC, takes another cloud's authority from this.
const AUTHORITY_VARIABLE: &str = "AZURE_AUTHORITY_HOST";

#[derive(Clone, Debug, Default)]
pub struct VaultBindings(Vec<VaultBinding>);

#[derive(Clone, Debug)]
pub(crate) struct VaultBinding {
    namespaces: Vec<String>,
    pub(crate) url: Url,
    pub(crate) certificate_path: PathBuf,
    pub(crate) authority: Url,
    pub(crate) ca_path: Option<PathBuf>,
    /// `None` for all.
    secrets: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    vaults: Option<Vec<Spanned<Entry>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Entry {
    namespaces: Vec<String>,
    url: String,
    certificate_path: PathBuf,
    authority: Option<String>,
    ca_path: Option<PathBuf>,
    secrets: Option<Vec<String>>,
}

impl VaultBindings {
    pub fn read(path: &Path) -> Result<Self, String> {
        Self::of_file(&path.display().to_string(), yaml::read(path))
    }

    /// `name` is for messages.
    pub fn parse(name: &str, text: &[u8]) -> Result<Self, String> {
        Self::of_file(name, yaml::parse(name, text))
    }

    fn of_file(name: &str, file: Result<Option<File>, yaml::Error>) -> Result<Self, String> {
        let entries = file.map_err(|error| error.to_string())?.unwrap_or_default().vaults.unwrap_or_default();
        let bindings = entries.into_iter().map(|entry| {
            VaultBinding::of(entry.value).map_err(|cause| format!("{name}:{}: {cause}", entry.referenced.line()))
        });
        bindings.collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn of(&self, namespace: &str, vault: &KeyVault) -> Vec<&VaultBinding> {
        let bound = self.0.iter().filter(|binding| {
            binding.namespaces.iter().any(|bound| bound == namespace)
                && binding.url == vault.url
                && binding.certificate_path == vault.certificate_path
        });
        bound.collect()
    }
}

impl VaultBinding {
    fn of(entry: Entry) -> Result<Self, String> {
        let Entry { namespaces, url, certificate_path, authority, ca_path, secrets } = entry;
        if namespaces.is_empty() || !namespaces.iter().all(|name| names::is_subdomain(name)) {
            return Err("`namespaces` has to list each namespace by its exact name".into());
        }
        if !ca_path.iter().chain([&certificate_path]).all(|path| path.is_absolute()) {
            return Err("`certificatePath` and `caPath` have to be absolute".into());
        }
        if !secrets.iter().flatten().all(|name| is_secret_name(name)) {
            return Err("`secrets` has to list each secret by its exact name, of letters, digits and hyphens".into());
        }
        let origin = |field: &str, text: &str| {
            https_origin(text).map_err(|cause| format!("{field} {cause}; write it as https://HOST"))
        };
        let authority = match (authority, std::env::var(AUTHORITY_VARIABLE).unwrap_or_default().as_str()) {
            (Some(given), _) => origin("`authority`", &given)?,
            (None, "") => origin("`authority`", PUBLIC_AUTHORITY)?,
            (None, inherited) => origin(AUTHORITY_VARIABLE, inherited)?,
        };
        Ok(Self { namespaces, url: origin("`url`", &url)?, certificate_path, authority, ca_path, secrets })
    }

    /// A vault ignores the case of names.
    pub(super) fn allows(&self, secret: &str) -> bool {
        self.secrets.as_ref().is_none_or(|listed| listed.iter().any(|name| name.eq_ignore_ascii_case(secret)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOOD: &str = "\u{feff}vaults:\r\n  - namespaces: [a]\r\n    url: https://a.vault.example/\r\n    \
                        certificatePath: /a.pem\r\n    authority: https://login.example\r\n";

    #[test]
    fn a_mistake_names_its_line_and_field() {
        assert_eq!(VaultBindings::parse("vaults.yaml", GOOD.as_bytes()).unwrap().0.len(), 1);
        for (old, new, named) in [
            ("[a]", "['*']", "`namespaces`"),
            ("[a]", "[]", "`namespaces`"),
            ("https://a.", "http://a.", "`url`"),
            ("/a.pem", "a.pem", "`certificatePath`"),
            ("login.example", "login.example/tenant", "`authority`"),
            ("authority", "autority", "autority"),
        ] {
            let error = VaultBindings::parse("vaults.yaml", GOOD.replace(old, new).as_bytes()).unwrap_err();
            assert!(error.starts_with("vaults.yaml:") && error.contains(named), "{error}");
        }
    }
}
