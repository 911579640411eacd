//! The call policy: whether to try again, move to a fallback, or stop.

use std::time::Duration;

use model::reason::Reason;
use probes::observe::LOCAL_FAULT;

use super::verdict::Tried;
use crate::plan::Limits;

#[derive(Debug, PartialEq)]
pub enum Next {
    Retry(Duration),
    Fallback,
    Stop,
}

/// `tried` are this run's attempts on the current target, oldest first.
pub fn next(limits: &Limits, tried: &[&Tried], time_left: Duration, has_fallback: bool) -> Next {
    let Some(last) = tried.last() else { return Next::Stop };
    let reason = last.seen.finding.reason;
    if reason.succeeded() || reason == Reason::Interrupted || last.seen.details.contains_key(LOCAL_FAULT) {
        return Next::Stop;
    }
    let hangs = tried.iter().filter(|attempt| attempt.seen.finding.reason == Reason::Deadline).count();
    let backoff = limits.backoff.get(tried.len() - 1).or(limits.backoff.last()).copied().unwrap_or_default();
    let wait = backoff.max(last.seen.finding.retry_after.unwrap_or_default());
    // With no limit of its own an attempt may use the whole run, so the last one is the measure of the next.
    let attempt = limits.attempt_timeout.unwrap_or(last.took);
    let needed = wait + attempt * if has_fallback { 2 } else { 1 };
    if last.slot.is_some()
        && reason.may_clear()
        && hangs < 2
        && tried.len() <= limits.retries as usize
        && needed <= time_left
    {
        Next::Retry(wait)
    } else if has_fallback {
        Next::Fallback
    } else {
        Next::Stop
    }
}

/// The provider did no work for a request that ended so.
pub fn is_free(reason: Reason) -> bool {
    use Reason::*;
    matches!(reason, Connect | Tls | Offline | Auth | Quota | RateLimit | TooLarge | Config)
}

#[cfg(test)]
mod tests {
    use model::finding::Finding;

    use super::*;

    const fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    fn decide(reasons: &[Reason], retry_after: Option<u64>, left: u64, has_fallback: bool) -> Next {
        let attempt = |reason: &Reason| {
            let finding = Finding { retry_after: retry_after.map(seconds), ..Finding::new(*reason, "") };
            Tried { target: 0, seen: finding.into(), took: seconds(1), timeout: seconds(90), slot: Some(0) }
        };
        let tried: Vec<_> = reasons.iter().map(attempt).collect();
        let limits = Limits { attempt_timeout: Some(seconds(90)), retries: 2, ..Limits::once(seconds(300)) };
        next(&limits, &tried.iter().collect::<Vec<_>>(), seconds(left), has_fallback)
    }

    #[test]
    fn the_policy_holds() {
        use Reason::*;
        assert_eq!(decide(&[Overloaded], None, 299, false), Next::Retry(seconds(3)));
        assert_eq!(decide(&[Overloaded; 2], None, 290, false), Next::Retry(seconds(15)));
        assert_eq!(decide(&[Overloaded; 3], None, 270, false), Next::Stop);
        assert_eq!(decide(&[Deadline; 2], None, 117, false), Next::Stop);
        assert_eq!(decide(&[Deadline; 2], None, 117, true), Next::Fallback);
        assert_eq!(decide(&[RateLimit], Some(40), 299, false), Next::Retry(seconds(40)));
        assert_eq!(decide(&[RateLimit], Some(1), 299, false), Next::Retry(seconds(3)));
        assert_eq!(decide(&[RateLimit], Some(250), 299, false), Next::Stop);
        assert_eq!(decide(&[Cut], None, 92, false), Next::Stop);
        assert_eq!(decide(&[Cut], None, 150, true), Next::Fallback);
        assert_eq!(decide(&[Interrupted], None, 299, true), Next::Stop);
        for reason in [Auth, Quota, Banned, TooLarge, Refused, Config] {
            assert_eq!(decide(&[reason], None, 299, true), Next::Fallback);
        }
    }
}
