//! Whether the controller's account has its rights, by the API server's word or by the manifests' Roles.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use futures::future::try_join_all;
use paddock_api::{Kind, declaration::ReleaseRank, installation::Account};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::{
    Subject,
    controller::Controller,
    findings::{Finding, Topic::Rights},
    objects::Objects,
};
use crate::rights::{self, OF_CONTROLLER, OF_SCALE_SET, Rule};

const OF_CLUSTER: &[Rule] = &[("", &["namespaces"], &["list", "watch"])];
const OF_PRIVATE_CA: &[Rule] = &[("", &["configmaps"], &["get"])];
/// As a namespace in a review.
const EVERYWHERE: &str = "";

/// The verbs that are denied, by resource; or why that is not known.
type Denied = Result<BTreeMap<&'static str, Vec<&'static str>>, String>;

pub(super) struct Reviews<'a> {
    objects: &'a Objects,
    /// Scale sets are checked side by side, and most ask the same.
    asked: RefCell<BTreeMap<Question, Rc<OnceCell<Denied>>>>,
}

type Question = (Account, String, Vec<Rule>);

pub(super) struct Assessment {
    pub(super) findings: Vec<Finding>,
    pub(super) secrets_denied: bool,
}

impl<'a> Reviews<'a> {
    pub(super) fn new(objects: &'a Objects) -> Self {
        Self { objects, asked: RefCell::default() }
    }

    pub(super) async fn check(&self, controller: &Controller, subject: &Subject) -> Assessment {
        let namespace = &subject.scale_set.metadata.namespace;
        let Some(account) = controller.account.clone().or_else(|| self.manager_of(subject)) else {
            let unknown = "The controller's account is not known. Name it with --service-account";
            return Assessment { findings: vec![Finding::skipped(Rights, unknown)], secrets_denied: false };
        };
        let mut findings = Vec::new();
        if self.objects.client().is_some() || controller.watched().is_some() {
            let is_confined = controller.watched().is_none_or(|watched| !watched.is_empty());
            findings.push(self.to_watch(&account, if is_confined { namespace } else { EVERYWHERE }).await);
        }
        let has_ca = subject.scale_set.spec.connection.github_server_tls.is_some();
        let rules = [OF_SCALE_SET, if has_ca { OF_PRIVATE_CA } else { &[] }].concat();
        let denied = self.denied(&account, namespace, rules).await;
        let secrets_denied = self.objects.client().is_some()
            && denied.as_ref().is_ok_and(|denied| denied.get("secrets").is_some_and(|verbs| verbs.contains(&"get")));
        let remedy = "Bind a Role that allows it. The scale set charts do, for their controllerServiceAccount";
        findings.push(finding(&account, namespace, denied, "run runners", remedy));
        Assessment { findings, secrets_denied }
    }

    pub(super) async fn check_controller(&self, controller: &Controller) -> Vec<Finding> {
        let (Some(account), Some(watched)) = (&controller.account, controller.watched()) else { return Vec::new() };
        let mut findings = Vec::new();
        for namespace in watched.iter().map(String::as_str).chain(watched.is_empty().then_some(EVERYWHERE)) {
            findings.push(self.to_watch(account, namespace).await);
        }
        findings
    }

    async fn to_watch(&self, account: &Account, namespace: &str) -> Finding {
        let rules = [OF_CONTROLLER, if namespace == EVERYWHERE { OF_CLUSTER } else { &[] }].concat();
        let denied = self.denied(account, namespace, rules).await;
        finding(
            account,
            namespace,
            denied,
            "watch scale sets",
            "Install or upgrade the controller's chart, which grants it",
        )
    }

    /// Whom the scale set's own chart gives its rights.
    fn manager_of(&self, subject: &Subject) -> Option<Account> {
        let held = subject.declaration.held.iter().find(|held| held.rank == ReleaseRank::ManagerBinding)?;
        let mut bindings = self.objects.declared(Kind::RoleBinding.name());
        let binding = bindings.find(|found| is(found, &held.object.name, &subject.scale_set.metadata.namespace))?;
        accounts(binding).next()
    }

    async fn denied(&self, account: &Account, namespace: &str, rules: Vec<Rule>) -> Denied {
        let answer =
            Rc::clone(self.asked.borrow_mut().entry((account.clone(), namespace.into(), rules.clone())).or_default());
        answer.get_or_init(|| self.review(account, namespace, &rules)).await.clone()
    }

    async fn review(&self, account: &Account, namespace: &str, rules: &[Rule]) -> Denied {
        let declared = self.declared_rules(account, namespace);
        if declared.is_empty() && self.objects.client().is_none() {
            return Err(format!("The files bind no Role to {account}, and --local asks no cluster"));
        }
        let rights = rules.iter().flat_map(|&(group, resources, verbs)| {
            resources.iter().flat_map(move |resource| verbs.iter().map(move |verb| (group, resource, verb)))
        });
        let open =
            rights.filter(|(group, resource, verb)| !declared.iter().any(|rule| allows(rule, group, resource, verb)));
        let asked = open.map(async |(group, resource, verb)| {
            let Some(client) = self.objects.client() else { return Ok(Some((*resource, *verb))) };
            let allowed = rights::allowed(client, account, namespace, (group, resource, verb)).await?;
            anyhow::Ok((!allowed).then_some((*resource, *verb)))
        });
        let answers = try_join_all(asked).await.map_err(|error| format!("They are not known: {error:#}"))?;
        let mut denied = BTreeMap::<_, Vec<_>>::new();
        answers.into_iter().flatten().for_each(|(resource, verb)| denied.entry(resource).or_default().push(verb));
        Ok(denied)
    }

    /// The rules that the manifests would give the account, which the API server cannot know of yet.
    fn declared_rules(&self, account: &Account, namespace: &str) -> Vec<&'a Value> {
        let objects = self.objects;
        let here = objects.declared("RoleBinding").filter(|binding| binding["metadata"]["namespace"] == namespace);
        let bindings = here.chain(objects.declared("ClusterRoleBinding"));
        let roles = bindings.filter(|binding| accounts(binding).any(|bound| bound == *account)).filter_map(|binding| {
            let name = binding["roleRef"]["name"].as_str()?;
            match binding["roleRef"]["kind"].as_str()? {
                "Role" => objects.declared("Role").find(|role| is(role, name, namespace)),
                _ => objects.declared("ClusterRole").find(|role| role["metadata"]["name"] == name),
            }
        });
        roles.filter_map(|role| role["rules"].as_array()).flatten().collect()
    }
}

fn is(object: &Value, name: &str, namespace: &str) -> bool {
    object["metadata"]["name"] == name && object["metadata"]["namespace"] == namespace
}

fn accounts(binding: &Value) -> impl Iterator<Item = Account> {
    let subjects = binding["subjects"].as_array().into_iter().flatten();
    subjects.filter(|subject| subject["kind"] == "ServiceAccount").filter_map(|subject| {
        let namespace = subject["namespace"].as_str().or(binding["metadata"]["namespace"].as_str())?;
        Some(Account { namespace: namespace.into(), name: subject["name"].as_str()?.into() })
    })
}

fn allows(rule: &Value, group: &str, resource: &str, verb: &str) -> bool {
    let lists =
        |field: &str, word: &str| rule[field].as_array().into_iter().flatten().any(|it| it == word || it == "*");
    let is_for_all_names = rule["resourceNames"].as_array().is_none_or(Vec::is_empty);
    lists("apiGroups", group) && lists("resources", resource) && lists("verbs", verb) && is_for_all_names
}

fn finding(account: &Account, namespace: &str, denied: Denied, purpose: &str, remedy: &str) -> Finding {
    let place = if namespace == EVERYWHERE { "all namespaces" } else { namespace };
    match denied {
        Ok(denied) if denied.is_empty() => Finding::ok(Rights, format!("{account} may {purpose} in {place}")),
        Ok(denied) => {
            let each: Vec<_> =
                denied.iter().map(|(resource, verbs)| format!("{} {resource}", verbs.join(", "))).collect();
            Finding::failed(Rights, format!("In {place}, {account} may not {}. {remedy}", each.join("; ")))
        }
        Err(cause) => Finding::skipped(Rights, cause),
    }
}
