//! Registering and removing scale sets on GitHub.

use jiff::Timestamp;
use paddock_api::{ConfigUrl, declaration::Target, scale_set::Registration};
use paddock_github::{DEFAULT_RUNNER_GROUP_ID, ErrorKind, ScaleSetSpec};
use paddock_plan::{Failure, FailureClass, Notice, Outcome};

use super::Executor;
use crate::claims::{Claimant, Ruling, Subject};

impl Executor {
    /// Can be repeated after any interruption: it looks before it creates.
    pub(super) async fn register(&self, target: &Target, previous: Option<&Registration>) -> Result<Outcome, Failure> {
        self.find_or_create(target, previous).await.map_err(|mut failure| {
            if failure.class == FailureClass::CredentialsRefused {
                let connection = &self.scale_set.spec.connection;
                let (noun, secret) = (connection.secret_noun(), connection.github_config_secret.trim());
                failure.message = format!("{noun} {secret}, named by spec.githubConfigSecret: {}", failure.message);
            }
            failure
        })
    }

    async fn find_or_create(&self, target: &Target, previous: Option<&Registration>) -> Result<Outcome, Failure> {
        let github = self.github()?;
        let url = target.url.to_string();
        // An id means nothing under another URL.
        let previous = previous.filter(|previous| previous.is_under(&url));
        let labels = target.labels.iter().skip(1).cloned().collect();
        let spec = ScaleSetSpec { name: target.name.clone(), runner_group_id: self.group_id(target).await?, labels };

        let found = match github.find_scale_set(spec.runner_group_id, &spec.name).await? {
            Some(found) => found,
            None => match self.renamable(&target.url, previous).await? {
                Some(id) => github.update_scale_set(id, &spec).await?,
                None => github.create_scale_set(&spec).await?,
            },
        };
        let since = previous.filter(|previous| previous.id == found.id).map(|previous| previous.claimed_at);
        let claimed_at = match self.claim(&target.url, found.id, since) {
            Ruling::Holds { since } => since,
            Ruling::HeldBy(holder) => return Ok(Outcome::HeldBy { holder, id: found.id }),
            Ruling::Undecided => return Err(undecided()),
        };
        if !target.labels.is_empty() && !found.matches(&spec) {
            github.update_scale_set(found.id, &spec).await?;
        }
        let runner_group =
            Some(found.runner_group_name).filter(|name| !name.is_empty()).or_else(|| target.group.clone());
        let (id, name) = (found.id, spec.name);
        Ok(Outcome::Registered(Registration {
            id,
            url,
            name,
            runner_group: runner_group.unwrap_or_default(),
            claimed_at,
        }))
    }

    async fn group_id(&self, target: &Target) -> Result<i64, Failure> {
        let Some(group) = &target.group else { return Ok(DEFAULT_RUNNER_GROUP_ID) };
        self.github()?.runner_group_id(group).await.map_err(|error| match error.kind {
            ErrorKind::NotFound => Failure::new(
                FailureClass::UnknownRunnerGroup,
                format!(
                    "spec.runnerGroup names {group:?}, which {} does not have. Create the group on GitHub, \
                     correct the field, or remove it to use the default group.",
                    target.url
                ),
            ),
            _ => error.into(),
        })
    }

    /// The id of the scale set that this object held under another name or group, if it still does.
    async fn renamable(&self, url: &ConfigUrl, previous: Option<&Registration>) -> Result<Option<i64>, Failure> {
        let Some(previous) = previous else { return Ok(None) };
        if self.github()?.get_scale_set(previous.id).await?.is_none() {
            return Ok(None);
        }
        match self.claim(url, previous.id, Some(previous.claimed_at)) {
            Ruling::Holds { .. } => Ok(Some(previous.id)),
            Ruling::HeldBy(_) => Ok(None),
            Ruling::Undecided => Err(undecided()),
        }
    }

    fn claim(&self, url: &ConfigUrl, id: i64, since: Option<Timestamp>) -> Ruling {
        let now = self.shared.context.now();
        let name = format!("{}/{}", self.namespace(), self.scale_set.metadata.name);
        let claimant = Claimant { slot: self.slot.clone(), name, ca: self.ca.clone(), since: since.unwrap_or(now) };
        self.shared.claims.claim(&Subject::new(url, id), claimant, now)
    }

    /// Gives another object that uses the scale set.
    pub(super) fn leave_scale_set(&self, registration: &Registration) -> Option<String> {
        let subject = Subject::new(&registration.url.parse().ok()?, registration.id);
        self.shared.claims.leave(&subject, &self.slot.key.uid)
    }

    /// A successor that has made no claim in this process: just after a restart, in another shard, or in a cleanup.
    fn stored_holder(&self, registration: &Registration) -> Option<String> {
        let holder = self.shared.store.scale_sets().into_iter().find(|other| {
            let holds = other.status.scale_set.as_ref().is_some_and(|held| held.is(&registration.url, registration.id));
            holds && other.metadata.uid != self.slot.key.uid && !other.metadata.is_terminating()
        });
        holder.map(|holder| format!("{}/{}", holder.metadata.namespace, holder.metadata.name))
    }

    pub(super) async fn remove_scale_set(&self, registration: &Registration) -> Result<Outcome, Failure> {
        let Registration { id, name, url, .. } = registration;
        let left = |user: &str| {
            Outcome::Left(Notice::normal(
                "LeftOnGitHub",
                format!("The scale set {name:?} stays on {url}, as {user} uses it."),
            ))
        };
        if let Some(user) = self.leave_scale_set(registration).or_else(|| self.stored_holder(registration)) {
            return Ok(left(&format!("AutoscalingRunnerSet {user}")));
        }
        // GitHub has no call that lists sessions, but it refuses a second one.
        let github = self.github()?;
        match github.open_session(*id, &self.shared.context.instance).await {
            Ok(session) => {
                // Even if closing fails: the next attempt would take this session for someone else's.
                github.close_session(*id, &session.id()).await.ok();
                github.delete_scale_set(*id).await?;
                Ok(Outcome::Done)
            }
            Err(error) if error.kind == ErrorKind::SessionConflict => Ok(left("another controller's listener")),
            Err(error) if error.kind == ErrorKind::ScaleSetGone => Ok(Outcome::Done),
            Err(error) => Err(error.into()),
        }
    }
}

fn undecided() -> Failure {
    Failure::new(FailureClass::Stale, "an object with an earlier claim has yet to authenticate")
}
