//! Signals ask the supervisor to stop, and so does the end of a time limit.

use std::io;
use std::pin::pin;
use std::time::Instant;

use futures_util::{Stream, StreamExt, stream};
use nix::libc::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::watch;

use crate::sys;

const STOP_SIGNALS: [i32; 5] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGALRM];

/// This is a request to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interrupt {
    Signal(i32),
    /// The time that was given to [`Interrupts::raising_at`] has come.
    Expired,
}

/// It remembers the last request to stop, and tells whoever waits for one.
pub struct Interrupts {
    sender: watch::Sender<Option<Interrupt>>,
    /// This never marks a value as seen, so each copy of it starts with the last interrupt so far.
    receiver: watch::Receiver<Option<Interrupt>>,
    hears_signals: bool,
}

impl Interrupts {
    /// Handles the signals that ask us to stop. One that the caller had ignored, as `nohup` does, stays ignored.
    pub fn listen() -> io::Result<Self> {
        let mut interrupts = Self::without_signals();
        interrupts.hears_signals = true;
        for number in handled_signals() {
            let arrivals = signal(SignalKind::from_raw(number))?;
            tokio::spawn(raise_each(arrivals, number, interrupts.sender.clone()));
        }
        Ok(interrupts)
    }

    /// Leaves the process's signals alone, so that a test can [`raise`](Self::raise) its own interrupts.
    pub fn without_signals() -> Self {
        let (sender, receiver) = watch::channel(None);
        Self {
            sender,
            receiver,
            hears_signals: false,
        }
    }

    pub fn raise(&self, interrupt: Interrupt) {
        self.sender.send_replace(Some(interrupt));
    }

    pub fn last(&self) -> Option<Interrupt> {
        *self.receiver.borrow()
    }

    pub fn has_expired(&self) -> bool {
        self.last() == Some(Interrupt::Expired)
    }

    /// Yields the last interrupt so far, if any, and then each new one.
    pub fn each(&self) -> impl Stream<Item = Interrupt> + use<> {
        stream::unfold(self.receiver.clone(), async |mut receiver| {
            let interrupt = next_interrupt(&mut receiver).await?;
            Some((interrupt, receiver))
        })
    }

    /// Resolves once any interrupt has come.
    pub async fn any(&self) {
        let mut receiver = self.receiver.clone();
        if receiver.wait_for(Option::is_some).await.is_err() {
            std::future::pending::<()>().await;
        }
    }

    /// Does `work`, interrupting it at `time` as a signal would.
    pub async fn raising_at<T>(&self, time: Instant, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        if let Ok(result) = tokio::time::timeout_at(time.into(), &mut work).await {
            return result;
        }
        if self.last().is_none() {
            self.raise(Interrupt::Expired);
        }
        let result = work.await;
        // Later work is not interrupted by this, though it still is by a real signal.
        if self.has_expired() {
            self.forget();
        }
        result
    }

    /// Withdraws the last interrupt, which turned out to be no request to stop.
    pub(super) fn forget(&self) {
        self.sender.send_replace(None);
    }

    /// Yields each signal that would end us, as it comes. None is lost behind another of a different number.
    pub(super) fn signals_to_pass_on(&self) -> io::Result<impl Stream<Item = i32> + use<>> {
        if !self.hears_signals {
            let raised = self.each().filter_map(async |interrupt| match interrupt {
                Interrupt::Signal(number) => Some(number),
                Interrupt::Expired => None,
            });
            return Ok(raised.left_stream());
        }
        let mut streams = Vec::new();
        for number in handled_signals().chain(sys::rare_fatal_signals()) {
            let mut arrivals = signal(SignalKind::from_raw(number))?;
            streams.push(stream::poll_fn(move |context| {
                arrivals.poll_recv(context).map(|_| Some(number))
            }));
        }
        Ok(stream::select_all(streams).right_stream())
    }
}

impl Drop for Interrupts {
    /// With nothing left to clean up, a signal must be able to end us, even in a write to a stalled reader.
    fn drop(&mut self) {
        if self.hears_signals {
            for number in handled_signals() {
                sys::restore_default(number);
            }
        }
    }
}

fn handled_signals() -> impl Iterator<Item = i32> {
    STOP_SIGNALS
        .into_iter()
        .filter(|number| !sys::was_ignored(*number))
}

async fn raise_each(mut arrivals: Signal, number: i32, sender: watch::Sender<Option<Interrupt>>) {
    while arrivals.recv().await.is_some() {
        sender.send_replace(Some(Interrupt::Signal(number)));
    }
}

async fn next_interrupt(receiver: &mut watch::Receiver<Option<Interrupt>>) -> Option<Interrupt> {
    loop {
        receiver.changed().await.ok()?;
        if let Some(interrupt) = *receiver.borrow() {
            return Some(interrupt);
        }
    }
}
