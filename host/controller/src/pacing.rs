//! Keeps the runner registrations of each repository, organisation or enterprise under GitHub's limit.
//!
//! GitHub's refusal would hold up every other call of that client, and so the cleanup of finished runners.

use std::{
    collections::{HashMap, VecDeque},
    str::FromStr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use jiff::SignedDuration;
use paddock_plan::{Failure, FailureClass};
use tokio::time::Instant;

/// Where scale sets share a limit, its last tenth is for those that have used less than a tenth.
const SHARES: usize = 10;
const LONGEST_WINDOW: Duration = Duration::from_hours(24);

/// At most `count` registrations in any `window`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegistrationLimit {
    Off,
    Of { count: usize, window: Duration },
}

impl Default for RegistrationLimit {
    fn default() -> Self {
        Self::Of { count: 1500, window: Duration::from_mins(5) }
    }
}

impl FromStr for RegistrationLimit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let limit = |(count, window): (&str, &str)| {
            let count = count.trim().parse().ok().filter(|count| *count > 0)?;
            let window = Duration::try_from(window.trim().parse::<SignedDuration>().ok()?).ok()?;
            (!window.is_zero() && window <= LONGEST_WINDOW).then_some(Self::Of { count, window })
        };
        if text.trim().eq_ignore_ascii_case("off") {
            return Ok(Self::Off);
        }
        text.split_once('/').and_then(limit).ok_or("write COUNT/DURATION, such as 1500/5m, for up to 24h; or off")
    }
}

/// A GitHub URL's identity, and the digest of the CA that vouches for it. A tenant who plays GitHub to itself
/// then uses up nobody else's registrations.
pub(crate) type Payer = (String, String);

#[derive(Default)]
pub(crate) struct Pacer {
    accounts: Mutex<HashMap<Payer, Account>>,
}

/// Each registration is known by its scale set's UID.
#[derive(Default)]
struct Account {
    under_way: Vec<Arc<str>>,
    /// Oldest first.
    ended: VecDeque<(Instant, Arc<str>)>,
}

/// The right to one registration. It counts from when this is dropped, which is after GitHub has counted it.
pub(crate) struct Turn<'a> {
    pacer: &'a Pacer,
    payer: Payer,
    scale_set: Arc<str>,
}

impl Pacer {
    fn accounts(&self) -> MutexGuard<'_, HashMap<Payer, Account>> {
        self.accounts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Never waits: a launch that stood still for minutes could be neither called off nor explained.
    pub(crate) fn take_turn(
        &self,
        limit: RegistrationLimit,
        payer: Payer,
        scale_set: &str,
        has_neighbours: bool,
    ) -> Result<Option<Turn<'_>>, Failure> {
        let RegistrationLimit::Of { count, window } = limit else { return Ok(None) };
        let (now, mut accounts) = (Instant::now(), self.accounts());
        accounts.retain(|_, account| {
            while account.ended.pop_front_if(|(at, _)| now - *at >= window).is_some() {}
            !account.ended.is_empty() || !account.under_way.is_empty()
        });
        let account = accounts.entry(payer.clone()).or_default();
        let users = || account.under_way.iter().chain(account.ended.iter().map(|(_, user)| user));
        let share = count / SHARES;
        let is_heavy = has_neighbours && users().filter(|user| ***user == *scale_set).count() >= share;
        if users().count() < count - if is_heavy { share } else { 0 } {
            let scale_set = Arc::<str>::from(scale_set);
            account.under_way.push(Arc::clone(&scale_set));
            return Ok(Some(Turn { pacer: self, payer, scale_set }));
        }
        let wait = window.saturating_sub(account.ended.front().map_or(Duration::ZERO, |(at, _)| now - *at));
        let window = SignedDuration::try_from(window).unwrap_or_default();
        let message = format!(
            "New runners wait, to stay under GitHub's limit of {count} registrations in {window:#}. \
             If GitHub has raised it, raise the controller's --registration-limit."
        );
        Err(Failure { retry_after: wait.try_into().ok(), ..Failure::new(FailureClass::Paced, message) })
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if let Some(account) = self.pacer.accounts().get_mut(&self.payer)
            && let Some(position) = account.under_way.iter().position(|user| *user == self.scale_set)
        {
            account.ended.push_back((Instant::now(), account.under_way.swap_remove(position)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: RegistrationLimit = RegistrationLimit::Of { count: 20, window: Duration::from_secs(60) };

    fn payer(url: &str) -> Payer {
        (url.into(), String::new())
    }

    fn granted(pacer: &Pacer, url: &str, scale_set: &str, has_neighbours: bool) -> usize {
        (0..100).filter(|_| pacer.take_turn(LIMIT, payer(url), scale_set, has_neighbours).is_ok()).count()
    }

    #[tokio::test(start_paused = true)]
    async fn a_registration_counts_until_a_window_after_its_end() {
        let pacer = Pacer::default();
        let slow = pacer.take_turn(LIMIT, payer("a"), "set", false);
        assert_eq!((granted(&pacer, "a", "set", false), granted(&pacer, "b", "set", false)), (19, 20));

        tokio::time::advance(Duration::from_secs(45)).await;
        drop(slow);
        let refusal = pacer.take_turn(LIMIT, payer("a"), "set", false).err().unwrap();
        assert_eq!(refusal.retry_after, Some(SignedDuration::from_secs(15)));
        tokio::time::advance(Duration::from_secs(15)).await;
        assert_eq!(granted(&pacer, "a", "set", false), 19);
    }

    #[tokio::test(start_paused = true)]
    async fn a_burst_leaves_a_tenth_for_its_neighbours() {
        let pacer = Pacer::default();
        assert_eq!((granted(&pacer, "a", "burst", true), granted(&pacer, "a", "quiet", true)), (18, 2));
    }

    #[test]
    fn a_limit_is_read_as_people_type_it_or_refused() {
        assert_eq!(" 1500 / 5m ".parse(), Ok(RegistrationLimit::default()));
        assert_eq!("Off".parse(), Ok(RegistrationLimit::Off));
        for text in ["1500", "0/5m", "1500/5", "1500/0s", "1500/-5m", "1/25h", ""] {
            assert!(text.parse::<RegistrationLimit>().is_err(), "{text}");
        }
    }
}
