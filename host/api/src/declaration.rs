//! A scale set's spec, validated in independent parts, so that a mistake in one leaves the others in force.

use crate::{
    ConfigUrl, Kind, ObjectName,
    connection::Connection,
    keys,
    meta::{Marks, ObjectMeta},
    names,
    scale_set::{ScaleSet, ScaleSetSpec},
    template::Template,
    tuning::Tuning,
    vault::{self, KeyVault},
};

/// GitHub's limit on the capacity that a listener advertises.
pub const UNLIMITED: u32 = i32::MAX as u32;

/// Each error is a message for the author, which names the field and the remedy.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub target: Result<Target, String>,
    /// The name of a Secret or, with `vault`, of a secret there. A mistake in the vault's settings shows here.
    pub credential_secret: Result<String, String>,
    pub vault: Option<KeyVault>,
    pub limits: Result<Limits, String>,
    pub template: Result<Template, String>,
    pub tuning: Tuning,
    /// The scale set's labels and annotations, less those that Paddock put there.
    pub marks: Marks,
    pub held: Vec<Held>,
}

/// The scale set that should exist on GitHub.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub url: ConfigUrl,
    /// `None` for the default group.
    pub group: Option<String>,
    pub name: String,
    /// The name first.
    pub labels: Vec<String>,
}

/// `min` is at most `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub min: u32,
    pub max: u32,
}

/// An object that the chart protects with a finalizer until the controller has no more need of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Held {
    pub rank: ReleaseRank,
    pub object: ObjectName,
}

/// The order that keeps the controller's rights for as long as it needs them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReleaseRank {
    Ordinary,
    ManagerBinding,
    ManagerRole,
}

impl Declaration {
    pub fn of(scale_set: &ScaleSet) -> Self {
        let ScaleSet { metadata, spec, .. } = scale_set;
        let decodable = match &scale_set.undecodable {
            Some(cause) => Err(format!("{cause}. Correct that field.")),
            None => Ok(()),
        };
        let mut marks = Marks { labels: metadata.labels.clone(), annotations: metadata.annotations.clone() };
        for own in [keys::GITHUB_ID, keys::GITHUB_GROUP, keys::GITHUB_NAME] {
            marks.annotations.remove(own);
        }
        Self {
            target: decodable.clone().and_then(|()| Target::of(&metadata.name, spec)),
            credential_secret: decodable.clone().and_then(|()| credential_secret(&spec.connection)),
            vault: KeyVault::of(&spec.connection).ok().flatten(),
            limits: decodable.clone().and_then(|()| Limits::new(spec.min_runners, spec.max_runners)),
            template: decodable.and_then(|()| Template::parse(&spec.template)),
            tuning: Tuning::parse(&metadata.annotations),
            marks,
            held: Held::named_by(metadata),
        }
    }

    /// The distinct mistakes in the spec.
    pub fn mistakes(&self) -> Vec<&str> {
        let errors = [
            self.target.as_ref().err(),
            self.credential_secret.as_ref().err(),
            self.limits.as_ref().err(),
            self.template.as_ref().err(),
        ];
        let mut mistakes: Vec<&str> = errors.into_iter().flatten().map(String::as_str).collect();
        mistakes.dedup();
        mistakes
    }
}

impl Target {
    fn of(object_name: &str, spec: &ScaleSetSpec) -> Result<Self, String> {
        let url = spec.connection.github_config_url.parse().map_err(|error| {
            format!(
                "spec.githubConfigUrl is not usable: {error}. Set it to https://github.com/ORG, \
                 https://github.com/OWNER/REPO or https://github.com/enterprises/NAME, or the same on your own host."
            )
        })?;
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let name = given(&spec.runner_scale_set_name).unwrap_or_else(|| object_name.into());
        let mut labels = vec![name.clone()];
        for label in spec.runner_scale_set_labels.iter().filter_map(|label| given(label)) {
            if !labels.iter().any(|known| known.eq_ignore_ascii_case(&label)) {
                labels.push(label);
            }
        }
        Ok(Self { url, group: given(&spec.runner_group), name, labels })
    }
}

fn credential_secret(connection: &Connection) -> Result<String, String> {
    let name = connection.github_config_secret.trim();
    if KeyVault::of(connection)?.is_some() {
        let mistake = "spec.githubConfigSecret is not the name of a vault's secret. With spec.vaultConfig, set it to \
                       that name, of letters, digits and hyphens.";
        if vault::is_secret_name(name) { Ok(name.into()) } else { Err(mistake.into()) }
    } else if names::is_subdomain(name) {
        Ok(name.into())
    } else {
        // Not quoted back: people paste the token itself here.
        Err("spec.githubConfigSecret is not the name of a Secret. Set it to the name of the Secret, in this \
             namespace, that holds github_token or a GitHub App's ids and key."
            .into())
    }
}

impl Limits {
    pub fn new(min: Option<i64>, max: Option<i64>) -> Result<Self, String> {
        let count = |field: &str, value: i64| {
            u32::try_from(value.min(UNLIMITED.into()))
                .map_err(|_| format!("spec.{field} is {value}. Set it to 0 or more."))
        };
        let min = count("minRunners", min.unwrap_or(0))?;
        let max = count("maxRunners", max.unwrap_or(i64::MAX))?;
        if min > max {
            return Err(format!(
                "spec.minRunners ({min}) is above spec.maxRunners ({max}). Lower minRunners or raise maxRunners."
            ));
        }
        Ok(Self { min, max })
    }
}

impl Held {
    /// The objects that a scale set's annotations name, in the order of their release.
    pub fn named_by(scale_set: &ObjectMeta) -> Vec<Self> {
        use ReleaseRank::{ManagerBinding, ManagerRole, Ordinary};
        [
            ("github-secret-name", Kind::Secret, Ordinary),
            ("no-permission-service-account-name", Kind::ServiceAccount, Ordinary),
            ("kubernetes-mode-service-account-name", Kind::ServiceAccount, Ordinary),
            ("kubernetes-mode-role-binding-name", Kind::RoleBinding, Ordinary),
            ("kubernetes-mode-role-name", Kind::Role, Ordinary),
            ("manager-role-binding", Kind::RoleBinding, ManagerBinding),
            ("manager-role-name", Kind::Role, ManagerRole),
        ]
        .into_iter()
        .filter_map(|(suffix, kind, rank)| {
            let name = scale_set.annotation(&format!("actions.github.com/cleanup-{suffix}"))?;
            names::is_path_segment(name).then(|| Self { rank, object: ObjectName::new(kind, name) })
        })
        .collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn declare(changes: Value) -> Declaration {
        let mut spec = json!({
            "githubConfigUrl": "https://github.com/acme",
            "githubConfigSecret": "auth",
            "template": {"spec": {"containers": [{"name": "runner"}]}},
        });
        spec.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        Declaration::of(&ScaleSet::decode(&json!({"metadata": {"name": "ci"}, "spec": spec})).unwrap())
    }

    #[test]
    fn the_defaults_are_arcs() {
        let declaration = declare(json!({}));
        assert_eq!(declaration.limits, Ok(Limits { min: 0, max: 2_147_483_647 }));
        let target = declaration.target.unwrap();
        assert_eq!((target.name.as_str(), target.group, target.labels), ("ci", None, vec!["ci".to_owned()]));
    }

    #[test]
    fn a_mistake_names_its_field_and_leaves_the_other_parts_usable() {
        for (changes, field) in [
            (json!({"githubConfigUrl": "acme"}), "spec.githubConfigUrl"),
            (json!({"githubConfigSecret": ""}), "spec.githubConfigSecret"),
            (json!({"minRunners": 3, "maxRunners": 2}), "spec.minRunners (3)"),
            (json!({"template": {}}), "spec.template.spec.containers"),
        ] {
            let declaration = declare(changes);
            let mistakes = declaration.mistakes();
            assert!(mistakes.len() == 1 && mistakes[0].starts_with(field), "{mistakes:?}");
        }
    }

    #[test]
    fn a_token_pasted_into_the_spec_is_not_repeated() {
        let declaration =
            declare(json!({"githubConfigSecret": "ghp_Abc", "githubConfigUrl": "https://ghp_Abc@github.com/a"}));
        assert_eq!(declaration.mistakes().len(), 2);
        assert!(!declaration.mistakes().concat().contains("ghp_Abc"));
    }

    #[test]
    fn github_gets_the_name_unchanged_and_each_label_once() {
        let declaration =
            declare(json!({"runnerScaleSetName": "x86_64", "runnerScaleSetLabels": ["gpu", "GPU", "x86_64"]}));
        assert_eq!(declaration.target.unwrap().labels, ["x86_64", "gpu"]);
    }
}
