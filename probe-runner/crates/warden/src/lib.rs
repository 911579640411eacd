//! This crate runs a program under limits and leaves nothing of it behind. It is also the only crate that knows the
//! operating system, so it lends the others a clock, files and the like. It may not know what a probe checks, nor
//! how a result is judged, stored or shown.
//!
//! # Theory of operation
//!
//! ```text
//! caller ── supervisor ── warden ── leader ── whatever it starts
//! ```
//!
//! The *supervisor* is the process that calls this crate. It starts its [`Wardens`] first of all, and then hands each
//! *task* to one of them with [`Wardens::run_probe`] or [`Wardens::run_job`]. A *warden* is a small process that starts
//! the task's own process, the *leader*, and owns its deadline. It takes the closing of its socket as the order to
//! kill, so a supervisor that is stopped, blocked or killed changes nothing. In turn, the supervisor is the *backstop*
//! for a task that kills or stops its warden. Either way the caller gets one [`Outcome`].
//!
//! A warden's watch over a task is a state machine:
//!
//! ```text
//! Running ── the deadline passes ──▶ Signalled
//!    │                                  │
//!    ├──────────────────────────────────┴── the grace is over, or the supervisor has gone ──┐
//!    │ the leader exits                                                                     │
//!    ▼                                                                                      │
//! LeaderExited ── nothing is left ──────────────────────────────────────────────────────────┤
//!    │ something is left                                                                    │
//!    ▼                                                                                      │
//! Settling ── they end by themselves ───────────────────────────────────────────────────────┤
//!    │ 100 ms pass, and they get TERM                                                       │
//!    ▼                                                                                      │
//! LeftoversSignalled ── they end, or their grace is over ───────────────────────────────────┤
//!                                                                                           ▼
//! Done ◀── a last look finds nothing, or 150 ms of KILL did not suffice ──────────────── Killing
//! ```
//!
//! The supervisor may order a signal in any state before `Killing`. That changes no state, but may bring KILL forward.
//!
//! On Linux a warden adopts orphans, so the task is exactly its descendants, and is over when it has no child left.
//! macOS cannot adopt, so there it looks for descendants as the task runs, and remembers them.
//!
//! A probe's output comes to a [`Listener`]. A job's goes to our own caller, through a *relay* wherever a survivor
//! could otherwise hold the caller's pipe open. What a task starts with `docker exec` is out of reach of any signal,
//! so it is marked beforehand and *swept* afterwards.
//!
//! # Layout
//!
//! | Folder | Job |
//! |---|---|
//! | `containment/` | It does all of the above, and its `mod.rs` lists the parts |
//! | `services/` | They give the other crates the clock, files, the environment and ids |
//! | `sys/` | It holds all `unsafe` code, and every difference between Linux and macOS |

mod containment;
mod services;
pub mod sys;

pub use containment::container;
pub use containment::helper::run_helper;
pub use containment::outcome::{Ending, Fault, Leftovers, Outcome, ProgramNames};
pub use containment::protocol::{JsonLines, LeftoverPolicy};
pub use containment::supervisor::{
    Demand, Interrupt, Interrupts, Job, JobOutcome, Listener, ProbeTask, TooFewOpenFiles, Wardens,
};
pub use services::{clock, environment, files, id, liveness, timer};
pub use sys::Exit;
