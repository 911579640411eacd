//! Signals that ask us to stop.

use std::io;

use futures_util::Stream;
use nix::libc::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::sys;

const SIGNALS: [i32; 5] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGALRM];
/// Stands for the end of a time limit. No signal has this number.
const EXPIRED: i32 = 0;

pub struct Interrupts {
    sender: watch::Sender<Option<i32>>,
    last: watch::Receiver<Option<i32>>,
}

impl Interrupts {
    /// A signal that the caller had ignored, as `nohup` does, stays ignored.
    pub fn listen() -> io::Result<Self> {
        let (sender, last) = watch::channel(None);
        for number in handled() {
            let (mut arrivals, sender) = (signal(SignalKind::from_raw(number))?, sender.clone());
            tokio::spawn(async move {
                while arrivals.recv().await.is_some() {
                    sender.send_replace(Some(number));
                }
            });
        }
        Ok(Self { sender, last })
    }

    pub fn last(&self) -> Option<i32> {
        *self.last.borrow()
    }

    pub fn has_expired(&self) -> bool {
        self.last() == Some(EXPIRED)
    }

    /// The last signal so far, if any, and then each new one.
    pub fn each(&self) -> impl Stream<Item = i32> + use<> {
        futures_util::stream::unfold(self.last.clone(), async |mut last| {
            loop {
                last.changed().await.ok()?;
                let signal = *last.borrow();
                if let Some(signal) = signal {
                    return Some((signal, last));
                }
            }
        })
    }

    /// For a signal that a job took and outlived, which was then no request to stop.
    pub fn forget(&self) {
        self.sender.send_replace(None);
    }

    /// Does `work`, interrupting it at `time` as a signal would.
    pub async fn raising_at<T>(
        &self,
        time: std::time::Instant,
        work: impl Future<Output = T>,
    ) -> T {
        let mut work = std::pin::pin!(work);
        if let Ok(result) = tokio::time::timeout_at(time.into(), &mut work).await {
            return result;
        }
        if self.last().is_none() {
            self.sender.send_replace(Some(EXPIRED));
        }
        let result = work.await;
        // Later work is not interrupted by this, though it still is by a real signal.
        self.sender
            .send_if_modified(|last| last.take_if(|signal| *signal == EXPIRED).is_some());
        result
    }

    /// Resolves once any has come.
    pub async fn any(&self) {
        if self.last.clone().wait_for(Option::is_some).await.is_err() {
            std::future::pending().await
        }
    }
}

impl Drop for Interrupts {
    /// With nothing left to clean up, a signal must be able to end us, even in a write to a stalled reader.
    fn drop(&mut self) {
        handled().for_each(sys::restore_default);
    }
}

/// Each signal that would end us, as it comes. None is lost behind another of a different number.
pub fn to_pass_on() -> io::Result<impl Stream<Item = i32>> {
    let mut streams = Vec::new();
    for number in handled().chain(sys::rare_fatal_signals()) {
        let mut arrivals = signal(SignalKind::from_raw(number))?;
        streams.push(futures_util::stream::poll_fn(move |context| {
            arrivals.poll_recv(context).map(|_| Some(number))
        }));
    }
    Ok(futures_util::stream::select_all(streams))
}

fn handled() -> impl Iterator<Item = i32> {
    SIGNALS
        .into_iter()
        .filter(|signal| !sys::was_ignored(*signal))
}
