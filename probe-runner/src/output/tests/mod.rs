//! Snapshots pin what each renderer makes of fixed data, at a fixed time and in a fixed zone.

mod breakers;
mod call;
mod checklist;
mod dry_run;
mod fixtures;
mod formats;
mod guard;
mod hermes;
mod history;
mod report;
mod schedule;
mod status;
mod triage;
