//! A run sends one small request if size could be its trouble, to show whether only large requests fail.

use std::future::pending;
use std::time::Duration;

use model::policy::tried::Tried;
use model::recipe::Target;
use model::record::Role;
use tokio::sync::{Notify, oneshot};
use tokio::time::sleep;

use super::attempter::{Attempter, Request, SHORTEST_ATTEMPT};
use super::executor::{Executor, Progress};

const CONTROL_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Control<Work> {
    /// This is taken when it is sent, so it is sent once at most.
    unsent: Option<Target<Work>>,
    pub result: Option<Tried>,
}

impl<Work> Control<Work> {
    pub fn new(target: Option<Target<Work>>) -> Self {
        Self {
            unsent: target,
            result: None,
        }
    }

    /// Makes a main attempt, with the control request beside or after it if that is called for.
    pub async fn accompany<E>(
        &mut self,
        attempter: &Attempter<'_, E>,
        request: &Request<'_, Work>,
    ) -> Tried
    where
        E: Executor<Work = Work>,
    {
        // The small request goes to the first provider, and says nothing about a fallback.
        if self.unsent.is_none() || request.target_index > 0 {
            return attempter.attempt_alone(request).await;
        }
        let on_phase = |phase: &_| attempter.run.note_phase(phase);
        let progress = Progress::telling(&on_phase);
        let (tell_suspicion, suspicion) = oneshot::channel();
        let needless = Notify::new();
        let main = async {
            let tried = attempter.attempt(request, &progress, pending()).await;
            let is_size_suspected = tried.seen.finding.size_explains();
            // Nobody listens if the control request is already on its way.
            let _ = tell_suspicion.send(is_size_suspected);
            if !is_size_suspected && !tried.reason().failed() {
                needless.notify_one();
            }
            tried
        };
        let control = async {
            let is_called_for = tokio::select! {
                biased;
                is_size_suspected = suspicion => is_size_suspected == Ok(true),
                () = silent_after(request.timeout / 2, &progress) => true,
            };
            if is_called_for {
                self.send(attempter, request.timeout, needless.notified())
                    .await;
            }
        };
        let (mut tried, ()) = tokio::join!(main, control);
        if self
            .result
            .as_ref()
            .is_some_and(|control| control.reason().succeeded())
        {
            attempter.blame_size(&mut tried);
        }
        tried
    }

    async fn send<E>(
        &mut self,
        attempter: &Attempter<'_, E>,
        main_timeout: Duration,
        cancel: impl Future<Output = ()>,
    ) where
        E: Executor<Work = Work>,
    {
        // It may outlast the main attempt, but not into the time that is kept for a fallback.
        let has_fallback = attempter.recipe.targets.len() > 1;
        let kept = if has_fallback {
            main_timeout
        } else {
            Duration::ZERO
        };
        let timeout = CONTROL_TIMEOUT
            .min(main_timeout)
            .min(attempter.time_left().saturating_sub(kept));
        if timeout < SHORTEST_ATTEMPT {
            return;
        }
        let Some(target) = self.unsent.take() else {
            return;
        };
        let request = Request {
            role: Role::Control,
            target_index: 0,
            target: &target,
            timeout,
        };
        let tried = attempter
            .attempt(&request, &Progress::default(), cancel)
            .await;
        if tried.was_started() {
            self.result = Some(tried);
        }
    }
}

/// Resolves after `wait`, unless a token has come by then.
async fn silent_after(wait: Duration, progress: &Progress<'_>) {
    sleep(wait).await;
    if progress.has_first_token() {
        pending::<()>().await;
    }
}
