//! A watch acts on the world only through its host.

use std::time::Instant;

use crate::containment::protocol::SignalOrder;
use crate::sys::{Pid, Reaped, SignalTarget};

/// This is the process that a watch runs in: a warden, or a test's fake of one.
pub trait Host {
    fn now(&self) -> Instant;

    /// Sleeps until an order comes, a child ends, the supervisor goes or the time is reached. It may wake sooner.
    fn wait(&mut self, until: Option<Instant>) -> Option<SignalOrder>;

    fn has_lost_supervisor(&self) -> bool;

    /// Collects one child that has ended, without waiting.
    fn reap(&mut self) -> Reaped;

    fn send(&mut self, target: SignalTarget, signal: i32);

    /// Tells the supervisor that the leader was sent a signal.
    fn report_signal(&mut self, signal: i32);

    /// Says whether a process's stdin is a pipe or socket, other than the one that our caller gave the task.
    fn is_fed_by_pipe(&self, pid: Pid) -> bool;
}
