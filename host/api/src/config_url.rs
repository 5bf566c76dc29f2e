//! The URL of the repository, organisation or enterprise that a scale set serves.

use std::{fmt, str::FromStr};

use url::Url;

/// Whose jobs a scale set takes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    Enterprise(String),
    Organization(String),
    Repository { owner: String, name: String },
}

/// An HTTP(S) URL that names one [`Scope`], and holds no credentials, query or fragment.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConfigUrl {
    url: Url,
    scope: Scope,
}

/// No message repeats the URL, which may hold a token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConfigUrlError {
    #[error("it is empty")]
    Empty,
    #[error("it does not start with https:// or http://")]
    Scheme,
    #[error("it is not a URL ({0})")]
    Syntax(url::ParseError),
    #[error("it holds credentials, which belong in the Secret")]
    Credentials,
    #[error("it has a query or a fragment")]
    Query,
    #[error("its path is not ORG, OWNER/REPO or enterprises/NAME")]
    Path,
}

impl ConfigUrl {
    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// Equal for every spelling of one place, as GitHub ignores case and `www.`.
    pub fn identity(&self) -> String {
        self.url.as_str().to_ascii_lowercase().replacen("://www.github.com/", "://github.com/", 1)
    }

    /// The organisation, which for a repository is its owner.
    pub fn organization(&self) -> Option<&str> {
        match &self.scope {
            Scope::Organization(name) | Scope::Repository { owner: name, .. } => Some(name),
            Scope::Enterprise(_) => None,
        }
    }

    pub fn repository(&self) -> Option<&str> {
        match &self.scope {
            Scope::Repository { name, .. } => Some(name),
            Scope::Enterprise(_) | Scope::Organization(_) => None,
        }
    }

    pub fn enterprise(&self) -> Option<&str> {
        match &self.scope {
            Scope::Enterprise(name) => Some(name),
            Scope::Organization(_) | Scope::Repository { .. } => None,
        }
    }
}

impl FromStr for ConfigUrl {
    type Err = ConfigUrlError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().trim_matches('/');
        if text.is_empty() {
            return Err(ConfigUrlError::Empty);
        }
        let mut url = Url::parse(text).map_err(|error| match error {
            url::ParseError::RelativeUrlWithoutBase => ConfigUrlError::Scheme,
            other => ConfigUrlError::Syntax(other),
        })?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(ConfigUrlError::Scheme);
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(ConfigUrlError::Credentials);
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err(ConfigUrlError::Query);
        }

        let path = url.path().trim_matches('/').to_owned();
        let segments: Vec<&str> = path.split('/').collect();
        let is_name = |segment: &&str| {
            !segment.is_empty() && segment.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        if !segments.iter().all(is_name) {
            return Err(ConfigUrlError::Path);
        }
        let (scope, path) = match segments[..] {
            [keyword] if keyword.eq_ignore_ascii_case("enterprises") => return Err(ConfigUrlError::Path),
            [name] => (Scope::Organization(name.into()), name.to_owned()),
            [keyword, name] if keyword.eq_ignore_ascii_case("enterprises") => {
                (Scope::Enterprise(name.into()), format!("enterprises/{name}"))
            }
            [owner, name] => {
                // A clone URL: GitHub allows no repository name that ends in `.git`.
                let name = name.trim_end_matches(".git");
                if matches!(name, "" | "." | "..") {
                    return Err(ConfigUrlError::Path);
                }
                (Scope::Repository { owner: owner.into(), name: name.into() }, format!("{owner}/{name}"))
            }
            _ => return Err(ConfigUrlError::Path),
        };
        url.set_path(&path);
        Ok(Self { url, scope })
    }
}

impl fmt::Display for ConfigUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.url.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn parse(text: &str) -> ConfigUrl {
        text.parse().unwrap()
    }

    #[test]
    fn the_path_gives_the_scope() {
        assert_eq!(parse("https://github.com/acme").scope(), &Scope::Organization("acme".into()));
        assert_eq!(parse("https://acme.ghe.com/Enterprises/acme").scope(), &Scope::Enterprise("acme".into()));
        let repository = Scope::Repository { owner: "acme".into(), name: "a.b".into() };
        assert_eq!(parse("http://git.example:8080/acme/a.b").scope(), &repository);
    }

    #[test]
    fn pasted_forms_equal_the_clean_one() {
        for pasted in [" https://github.com/acme/app/\n", "https://GitHub.com/acme/app.git"] {
            assert_eq!(parse(pasted), parse("https://github.com/acme/app"));
        }
        assert_eq!(parse("https://www.github.com/ACME").identity(), parse("https://github.com/acme").identity());
    }

    #[test]
    fn each_mistake_is_named() {
        for (text, error) in [
            (" ", ConfigUrlError::Empty),
            ("github.com/acme", ConfigUrlError::Scheme),
            ("ssh://github.com/acme", ConfigUrlError::Scheme),
            ("https://ghp_x@github.com/acme", ConfigUrlError::Credentials),
            ("https://github.com/acme?tab=repositories", ConfigUrlError::Query),
            ("https://github.com", ConfigUrlError::Path),
            ("https://github.com/enterprises", ConfigUrlError::Path),
            ("https://github.com/<your_org>", ConfigUrlError::Path),
            ("https://github.com/acme/app/actions", ConfigUrlError::Path),
        ] {
            assert_eq!(text.parse::<ConfigUrl>(), Err(error), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_parses_prints_as_itself(text in "https?://[a-zA-Z.]{1,8}(:[0-9]{1,4})?(/[a-zA-Z._%-]{0,5}(\\.git)?){0,3}") {
            if let Ok(url) = text.parse::<ConfigUrl>() {
                prop_assert_eq!(url.to_string().parse::<ConfigUrl>(), Ok(url));
            }
        }
    }
}
