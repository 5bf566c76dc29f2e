//! Removes from an input what might hold a secret, before a policy or a record sees it.

use serde_json::Value;

use crate::{Input, Metadata, ScaleSet};

/// Annotations in which tools keep a copy of the object, some of them compressed.
const WHOLE_OBJECT_KEYS: [&str; 5] = [
    "banzaicloud.com/last-applied",
    "kapp.k14s.io/original",
    "kapp.k14s.io/original-diff",
    "kubectl.kubernetes.io/last-applied-configuration",
    "objectset.rio.cattle.io/applied",
];

/// Parts of the names of query parameters that carry credentials.
const SECRET_PARAMETERS: [&str; 7] = ["auth", "credential", "key", "pass", "secret", "sig", "token"];

pub(crate) fn redact(input: &mut Input) {
    match input {
        Input::Labels(input) => {
            scale_set(&mut input.scale_set);
            if let Some(job) = &mut input.job {
                [&mut job.repository, &mut job.workflow_ref, &mut job.display_name].into_iter().for_each(urls);
            }
        }
        Input::Naming(input) => scale_set(&mut input.scale_set),
        Input::Rollout(input) => {
            let values = &input.scale_set.annotations;
            let value = |key: &str| values.get(key).map_or("", String::as_str);
            input.changes.annotations.retain(|key| !holds_object(key, value(key)));
            scale_set(&mut input.scale_set);
        }
        Input::Deletion(input) => {
            scale_set(&mut input.scale_set);
            for object in input.steps.iter_mut().filter_map(|step| step.object.as_mut()) {
                annotations(&mut object.annotations);
            }
        }
        Input::Scaling(input) => scale_set(&mut input.scale_set),
    }
}

fn scale_set(set: &mut ScaleSet) {
    annotations(&mut set.annotations);
    if let Some((_, host)) = set.scope.host.rsplit_once('@') {
        set.scope.host = host.into();
    }
}

fn annotations(annotations: &mut Metadata) {
    annotations.retain(|key, value| !holds_object(key, value));
    annotations.values_mut().for_each(urls);
}

/// The known keys, and any other tool's copy in plain JSON.
fn holds_object(key: &str, value: &str) -> bool {
    let is_object =
        |json: Value| ["apiVersion", "spec", "data", "stringData"].iter().any(|field| json.get(field).is_some());
    WHOLE_OBJECT_KEYS.contains(&key) || serde_json::from_str(value).is_ok_and(is_object)
}

/// Strips the user information and secret query values of every URL in the text.
fn urls(text: &mut String) {
    let mut pieces = text.split("://");
    let mut clean = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let end = piece.find(|c: char| c.is_whitespace() || "\"<>".contains(c));
        let (url, rest) = piece.split_at(end.unwrap_or(piece.len()));
        clean.push_str("://");
        clean.push_str(&without_secret_parameters(without_user(url)));
        clean.push_str(rest);
    }
    *text = clean;
}

fn without_user(url: &str) -> &str {
    let authority = url.split(['/', '?', '#']).next().unwrap_or(url);
    // People leave `/` unescaped in passwords; the part after the `:` is then no port.
    let cut_in_password = !authority.contains(['@', '['])
        && authority.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    let searched = if cut_in_password { url } else { authority };
    searched.rfind('@').map_or(url, |at| &url[at + 1..])
}

fn without_secret_parameters(url: &str) -> String {
    let Some((path, query)) = url.split_once('?') else { return url.into() };
    let parameters = query.split('&').map(|parameter| {
        let name = parameter.split('=').next().unwrap_or(parameter);
        let lower_case = name.to_ascii_lowercase();
        if SECRET_PARAMETERS.iter().any(|word| lower_case.contains(word)) { name } else { parameter }
    });
    format!("{path}?{}", parameters.collect::<Vec<_>>().join("&"))
}
