//! The controller's seam to the model GitHub.

use std::{fmt::Display, sync::Arc, time::Duration};

use async_trait::async_trait;
use paddock_api::ConfigUrl;
use paddock_controller::github::{Connector, GitHub, GitHubError, Login, Session};
use paddock_github::{ErrorKind, JitConfig, Message, Runner, ScaleSet, ScaleSetSpec, Statistics};
use tokio::time::{Instant, timeout};

use crate::{
    faults::{Call, Link, github_error},
    github::{self, OpenSession, Registration},
    world::World,
};

const POLL_HOLD: Duration = Duration::from_secs(50);

type Reply<T> = Result<T, GitHubError>;

#[derive(Clone)]
struct Client {
    link: Link,
    namespace: String,
    url: String,
    credentials: [u8; 32],
}

impl Connector for Link {
    fn client(&self, url: &ConfigUrl, login: &Login) -> Arc<dyn GitHub> {
        let (namespace, credentials) = (login.namespace.clone(), login.credentials.fingerprint());
        Arc::new(Client { link: self.clone(), namespace, url: url.to_string(), credentials })
    }
}

impl Client {
    async fn request<T: Send>(
        &self,
        name: &str,
        subject: impl Display,
        serve: impl FnOnce(&mut World, &Self) -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        let writes = !["find", "get", "poll"].iter().any(|read| name.starts_with(read));
        let call = Call { namespace: self.namespace.clone(), name: name.into(), subject: subject.to_string(), writes };
        let client = self.clone();
        let authorised = move |world: &mut World| match world.tenant(&client.namespace) {
            tenant if tenant.cut_off => Err(github_error(ErrorKind::Transient)),
            tenant if !tenant.accepts(&client.url, client.credentials) => {
                Err(github_error(ErrorKind::CredentialsRefused))
            }
            _ => serve(world, &client),
        };
        self.link.call(call, authorised).await
    }

    /// An id means nothing under another URL.
    fn scale_set<'a>(&self, world: &'a mut World, id: i64) -> Reply<&'a mut github::ScaleSet> {
        let found = world.github.scale_sets.get_mut(&id).filter(|found| found.url == self.url);
        found.ok_or_else(|| github_error(ErrorKind::ScaleSetGone))
    }

    fn runner(&self, world: &World, wanted: impl Fn(i64, &Registration) -> bool) -> Option<Runner> {
        let (id, found) =
            world.github.runners.iter().find(|(id, found)| found.url == self.url && wanted(**id, found))?;
        Some(Runner { id: *id, name: found.name.clone(), scale_set_id: Some(found.scale_set) })
    }
}

fn described(id: i64, name: &str) -> ScaleSet {
    let (name, runner_group_name) = (name.to_owned(), "Default".into());
    ScaleSet { id, labels: vec![name.clone()], name, runner_group_id: 1, runner_group_name, statistics: None }
}

#[async_trait]
impl GitHub for Client {
    fn credential_expiry(&self) -> Option<jiff::Timestamp> {
        None
    }

    async fn runner_group_id(&self, name: &str) -> Reply<i64> {
        self.request("find group", name, |_, _| Ok(1)).await
    }

    async fn find_scale_set(&self, _group_id: i64, name: &str) -> Reply<Option<ScaleSet>> {
        let wanted = name.to_owned();
        self.request("find scale set", name, move |world, client| {
            let found = world.github.scale_sets.iter().find(|(_, set)| set.url == client.url && set.name == wanted);
            Ok(found.map(|(id, set)| described(*id, &set.name)))
        })
        .await
    }

    async fn get_scale_set(&self, id: i64) -> Reply<Option<ScaleSet>> {
        self.request("get scale set", id, move |world, client| {
            Ok(client.scale_set(world, id).ok().map(|set| described(id, &set.name)))
        })
        .await
    }

    async fn create_scale_set(&self, spec: &ScaleSetSpec) -> Reply<ScaleSet> {
        let name = spec.name.clone();
        self.request("create scale set", &self.url, move |world, client| {
            if world.github.scale_sets.values().any(|set| set.url == client.url && set.name == name) {
                return Err(github_error(ErrorKind::NameTaken));
            }
            let (id, namespace, url) = (world.github.next_id(), client.namespace.clone(), client.url.clone());
            let created = described(id, &name);
            world.github.scale_sets.insert(id, github::ScaleSet { namespace, url, name, ..Default::default() });
            Ok(created)
        })
        .await
    }

    async fn update_scale_set(&self, id: i64, spec: &ScaleSetSpec) -> Reply<ScaleSet> {
        let name = spec.name.clone();
        self.request("update scale set", id, move |world, client| {
            client.scale_set(world, id)?.name.clone_from(&name);
            Ok(described(id, &name))
        })
        .await
    }

    async fn delete_scale_set(&self, id: i64) -> Reply<()> {
        self.request("delete scale set", id, move |world, client| {
            let gone = client.scale_set(world, id).is_err() || world.github.delete_scale_set(id);
            world.stir();
            gone.then_some(()).ok_or_else(|| github_error(ErrorKind::JobStillRunning))
        })
        .await
    }

    async fn register_runner(&self, scale_set: i64, name: &str, _work_folder: &str) -> Reply<JitConfig> {
        let (subject, name) = (name, name.to_owned());
        self.request("register runner", subject, move |world, client| {
            client.scale_set(world, scale_set)?;
            if client.runner(world, |_, found| found.name == name).is_some() {
                return Err(github_error(ErrorKind::NameTaken));
            }
            let (id, namespace, url) = (world.github.next_id(), client.namespace.clone(), client.url.clone());
            let runner = Runner { id, name: name.clone(), scale_set_id: Some(scale_set) };
            world.github.runners.insert(id, Registration { namespace, url, name, scale_set, online: false, job: None });
            Ok(JitConfig { runner, encoded: id.to_string().into() })
        })
        .await
    }

    async fn get_runner(&self, id: i64) -> Reply<Option<Runner>> {
        self.request("get runner", id, move |world, client| Ok(client.runner(world, |found, _| found == id))).await
    }

    async fn find_runner(&self, name: &str) -> Reply<Option<Runner>> {
        let wanted = name.to_owned();
        self.request(
            "find runner",
            name,
            move |world, client| Ok(client.runner(world, |_, found| found.name == wanted)),
        )
        .await
    }

    async fn remove_runner(&self, id: i64) -> Reply<()> {
        self.request("remove runner", id, move |world, client| {
            if client.runner(world, |found, _| found == id).is_some() {
                if world.github.runners[&id].job.is_some() {
                    return Err(github_error(ErrorKind::JobStillRunning));
                }
                world.github.runners.remove(&id);
            }
            Ok(())
        })
        .await
    }

    async fn open_session(&self, scale_set: i64, _owner: &str) -> Reply<Box<dyn Session>> {
        self.request("open session", scale_set, move |world, client| {
            if let Some(open) = client.scale_set(world, scale_set)?.live_session().map(|open| open.id.clone()) {
                world.audit_conflict(scale_set, &open);
                return Err(github_error(ErrorKind::SessionConflict));
            }
            let id = format!("session-{}", world.github.next_id());
            client.scale_set(world, scale_set)?.session =
                Some(OpenSession { id: id.clone(), credentials: client.credentials, used_at: Instant::now() });
            let statistics = world.github.statistics(scale_set);
            Ok(Box::new(Queue { client: client.clone(), scale_set, id, statistics }) as Box<dyn Session>)
        })
        .await
    }

    async fn close_session(&self, scale_set: i64, session: &str) -> Reply<()> {
        let id = session.to_owned();
        self.request("close session", session, move |world, client| {
            if let Ok(set) = client.scale_set(world, scale_set) {
                set.session.take_if(|open| open.id == id);
            }
            Ok(())
        })
        .await
    }
}

struct Queue {
    client: Client,
    scale_set: i64,
    id: String,
    statistics: Statistics,
}

impl Queue {
    async fn request<T: Send>(
        &self,
        name: &str,
        serve: impl FnOnce(&mut github::Service, i64) -> T + Send + 'static,
    ) -> Reply<T> {
        let (scale_set, id) = (self.scale_set, self.id.clone());
        let in_session = move |world: &mut World, client: &Client| {
            let open = client.scale_set(world, scale_set)?.live_session().filter(|open| open.id == id);
            open.ok_or_else(|| github_error(ErrorKind::SessionGone))?.used_at = Instant::now();
            world.stir();
            Ok(serve(&mut world.github, scale_set))
        };
        self.client.request(name, &self.id, in_session).await
    }
}

#[async_trait]
impl Session for Queue {
    fn id(&self) -> String {
        self.id.clone()
    }

    fn statistics(&self) -> Option<Statistics> {
        Some(self.statistics)
    }

    async fn poll(&mut self, _last_message_id: i64, capacity: u32) -> Reply<Option<Message>> {
        let begin = move |github: &mut github::Service, id| {
            let set = github.scale_sets.get_mut(&id).unwrap();
            set.capacity = capacity;
            let news = Arc::clone(&set.news).notified_owned();
            (github.message(id), news)
        };
        let (message, news) = self.request("poll", begin).await?;
        if message.is_some() || timeout(POLL_HOLD, news).await.is_err() {
            return Ok(message);
        }
        self.request("poll ends", github::Service::message).await
    }

    async fn acknowledge(&mut self, message_id: i64) -> Reply<()> {
        self.request("acknowledge", move |github, id| {
            github.scale_sets.get_mut(&id).unwrap().unacknowledged.take_if(|message| message.id == message_id);
        })
        .await
    }

    async fn acquire(&mut self, request_ids: &[i64]) -> Reply<()> {
        let jobs = request_ids.to_vec();
        self.request("acquire", move |github, id| jobs.into_iter().for_each(|job| github.acquire(id, job))).await
    }
}
