use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::builtin::DEFAULT;
use crate::draft::Draft;
use crate::files::Files;
use crate::sandbox::Fault;
use crate::{
    Decision, DeletionDecision, DeletionInput, Failure, FailureKind, FailurePolicy, Input, LabelsDecision, LabelsInput,
    LoadError, LogLine, Match, Mode, NamingDecision, NamingInput, Outcome, Policy, PolicyRecord, Record,
    RolloutDecision, RolloutInput, ScalingDecision, ScalingInput, limits, module, record, redact,
};

/// What the controller's flags add to a chain.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// `default` copies no label whose key starts with one of these.
    pub denied_label_prefixes: Vec<String>,
}

/// Policies in the order in which they amend a decision, starting with `default`.
#[derive(Clone, Debug)]
pub struct Chain {
    policies: Vec<Policy>,
    digest: String,
}

impl Chain {
    /// Puts `default` in front, unless it is there already with its settings.
    pub fn new(mut policies: Vec<Policy>, options: &Options) -> Result<Self, LoadError> {
        for (index, policy) in policies.iter().enumerate() {
            Self::check_place(policy, &policies[..index])
                .map_err(|error| error.at(format_args!("policy {}", policy.name())))?;
        }
        let listed = policies.first().is_some_and(Policy::is_default).then(|| policies.remove(0));
        policies.insert(0, default_policy(listed.as_ref(), options)?);
        Self::check_length(policies.len())?;
        let identity: Value = policies.iter().map(Policy::identity).collect();
        Ok(Self { digest: module::digest(identity.to_string().as_bytes()), policies })
    }

    /// The chain of a config file.
    pub fn load(config: &Path, options: &Options) -> Result<Self, LoadError> {
        Files::read_settled(config).chain(options, limits::COMPILE_TIME)
    }

    pub fn policies(&self) -> &[Policy] {
        &self.policies
    }

    /// A SHA-256 in hex of the modules and how they are set up. Comments and paths do not count.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    pub fn labels(&self, input: &LabelsInput) -> Outcome<LabelsDecision> {
        ask(Some(self), Input::Labels(input.clone())).map(|draft| draft.labels)
    }

    pub fn naming(&self, input: &NamingInput) -> Outcome<NamingDecision> {
        ask(Some(self), Input::Naming(input.clone())).map(|draft| draft.naming)
    }

    pub fn rollout(&self, input: &RolloutInput) -> Outcome<RolloutDecision> {
        ask(Some(self), Input::Rollout(input.clone())).map(|draft| draft.rollout)
    }

    pub fn deletion(&self, input: &DeletionInput) -> Outcome<DeletionDecision> {
        ask(Some(self), Input::Deletion(input.clone())).map(|draft| draft.deletion)
    }

    pub fn scaling(&self, input: &ScalingInput) -> Outcome<ScalingDecision> {
        ask(Some(self), Input::Scaling(input.clone())).map(|draft| draft.scaling)
    }

    /// Asks whichever hook the input is for.
    pub fn decide(&self, input: &Input) -> Outcome<Decision> {
        ask(Some(self), input.clone()).map(|draft| draft.into_decision(input.hook()))
    }

    pub(crate) fn check_place(policy: &Policy, earlier: &[Policy]) -> Result<(), LoadError> {
        let conditional = *policy.matcher() != Match::default()
            || policy.mode() != Mode::Enforce
            || policy.failure_policy() != FailurePolicy::Fail;
        let problem = if policy.is_default() && !earlier.is_empty() {
            "every chain starts with `default`; list it first, and only once"
        } else if policy.is_default() && conditional {
            "`default` always applies; remove its `match`, `mode` and `failurePolicy`"
        } else if !policy.is_default() && policy.name() == DEFAULT {
            "this name belongs to the builtin; choose another"
        } else if earlier.iter().any(|other| other.name() == policy.name()) {
            "an earlier policy has this name; give each its own `name`"
        } else {
            return Ok(());
        };
        Err(LoadError::config(problem))
    }

    pub(crate) fn check_length(policies: usize) -> Result<(), LoadError> {
        if policies <= limits::POLICIES {
            return Ok(());
        }
        let limit = limits::POLICIES;
        Err(LoadError::config(format!("a chain holds at most {limit} policies, `default` included; merge some")))
    }
}

fn default_policy(listed: Option<&Policy>, options: &Options) -> Result<Policy, LoadError> {
    let mut settings = listed.map_or_else(|| json!({}), |policy| policy.settings().clone());
    if !options.denied_label_prefixes.is_empty() {
        let own = settings["denyLabels"].as_array().cloned().unwrap_or_default();
        let flags = options.denied_label_prefixes.iter().map(|prefix| json!(format!("{prefix}*")));
        settings["denyLabels"] = own.into_iter().chain(flags).collect();
    }
    let name = listed.map_or(DEFAULT, Policy::name);
    Policy::new(name, module::Module::builtin(DEFAULT)?, settings).map_err(|error| error.at("policy default"))
}

/// Runs the chain. Without one, the outcome is a failure.
pub(crate) fn ask(chain: Option<&Chain>, mut input: Input) -> Outcome<Draft> {
    redact::redact(&mut input);
    let mut run = Run { input: Arc::new(input), policies: Vec::new(), logs: Vec::new() };
    let result = run.through(chain);
    let hook = run.input.hook();
    let mut record = Record {
        hook,
        input: run.input.to_value(),
        policies: run.policies,
        decision: result.as_ref().ok().map(|draft| draft.clone().into_decision(hook).to_value()),
        failure: result.as_ref().err().cloned(),
        truncated: false,
    };
    record::fit(&mut record);
    Outcome { result, record, logs: run.logs }
}

/// One input's way down a chain.
struct Run {
    input: Arc<Input>,
    policies: Vec<PolicyRecord>,
    logs: Vec<LogLine>,
}

impl Run {
    fn through(&mut self, chain: Option<&Chain>) -> Result<Draft, Failure> {
        let input = self.input.clone();
        let hook = input.hook();
        let chain = chain.ok_or_else(|| {
            let cause = "no policy config has loaded since the controller started; correct it";
            Fault::new(FailureKind::NoChain, cause).into_failure("", hook)
        })?;
        let mut draft = Draft::start(&input).map_err(|cause| {
            Fault::new(FailureKind::InvalidInput, format!("the input is unusable: {cause}")).into_failure("", hook)
        })?;
        let applies = |policy: &&Policy| {
            policy.module().info().hooks.contains(&hook) && policy.matcher().matches(input.scale_set())
        };
        for policy in chain.policies.iter().filter(applies) {
            match (self.step(policy, &draft), policy.mode(), policy.failure_policy()) {
                (Ok(amended), Mode::Enforce, _) => draft = amended,
                (Err(failure), Mode::Enforce, FailurePolicy::Fail) => return Err(failure),
                (Ok(unused), ..) => draft.is_of_the_moment |= unused.is_of_the_moment,
                // What the policy read before it failed is not known.
                (Err(_), ..) => draft.is_of_the_moment = true,
            }
        }
        Ok(draft.settled(&input))
    }

    /// The policy amends a copy, so a failure leaves nothing half done.
    fn step(&mut self, policy: &Policy, draft: &Draft) -> Result<Draft, Failure> {
        let (input, hook) = (&self.input, self.input.hook());
        let call = policy.module().program().decide(policy.settings_json(), input.clone(), draft.clone());
        let mut record = PolicyRecord {
            name: policy.name().into(),
            digest: policy.module().info().digest.clone(),
            mode: policy.mode(),
            failure_policy: policy.failure_policy(),
            usage: call.usage,
            ..PolicyRecord::default()
        };
        let result = call.result.and_then(|(amended, reason)| {
            let [before, after] = [draft, &amended].map(|draft| draft.settled(input).into_decision(hook));
            let changes = record::changes(&before, &after);
            if reason.is_none() && !changes.is_empty() {
                let cause = "it changed the decision without a reason; return `because(..)` after a change";
                return Err(Fault::new(FailureKind::InvalidDecision, cause));
            }
            (record.reason, record.changes) = (reason, changes);
            Ok(amended)
        });
        let result = result.map_err(|fault| fault.into_failure(policy.name(), hook));
        record.failure = result.as_ref().err().cloned();
        self.policies.push(record);
        self.logs.extend(call.logs.into_iter().map(|line| line.emit(policy.name(), input)));
        result
    }
}
