//! A watch sends signals, and notes whom it ended.

use std::time::Instant;

use nix::libc::{SIGCONT, SIGINT, SIGQUIT};

use super::host::Host;
use super::knowledge::{SentSignal, Watch};
use crate::containment::container::client::{ContainerClient, is_client_name};
use crate::containment::protocol::{Intent, Reach, SignalOrder};
use crate::sys::{Pid, ProcessEntry, SignalTarget};

impl<H: Host> Watch<'_, H> {
    /// Sends the signal that is ordered. Its grace counts from `ordered_at`.
    pub(super) fn carry_out(&mut self, order: SignalOrder, ordered_at: Instant) {
        let signal = order.signal;
        let reach = match (order.intent, self.task.reach) {
            (Intent::AskToStop | Intent::Inform, Reach::Everyone) => Reach::Group,
            (_, reach) => reach,
        };
        let mut recipients = self.tree.members();
        recipients.retain(|process| self.reaches(reach, process));
        match order.intent {
            Intent::Inform => {
                self.informing_signal = Some(signal);
                self.send(&recipients, signal, reach);
                self.host.report_signal(signal);
            }
            Intent::End | Intent::AskToStop => {
                self.stop_signal = Some(SentSignal { signal, reach });
                self.note_victims(&recipients);
                self.send(&recipients, signal, reach);
                if !self.has_leader_exited() {
                    self.note_signal_to_leader(signal);
                }
            }
        }
        if let Some(grace) = order.kill_after {
            self.kill_by(ordered_at + grace);
        }
    }

    /// Signals these processes to end them, and none that is spared.
    pub(super) fn end(&mut self, victims: &[ProcessEntry], signal: i32) {
        self.note_victims(victims);
        if self.share_a_group_with_the_spared(victims) {
            for victim in victims {
                self.send_to_process(victim.pid, signal);
            }
        } else {
            self.send(victims, signal, Reach::Everyone);
        }
    }

    /// Says whether a process has had a signal to stop, since a second would hurry it.
    pub(super) fn is_already_stopping(&self, process: &ProcessEntry) -> bool {
        let Some(sent) = self.stop_signal else {
            return false;
        };
        // A shell's background jobs ignore the terminal's signals, so those stop nobody.
        !matches!(sent.signal, SIGINT | SIGQUIT) && self.reaches(sent.reach, process)
    }

    pub(super) fn note_signal_to_leader(&mut self, signal: i32) {
        if self.facts.last_signal != Some(signal) {
            self.facts.last_signal = Some(signal);
            self.host.report_signal(signal);
        }
    }

    fn share_a_group_with_the_spared(&mut self, victims: &[ProcessEntry]) -> bool {
        if !self.spares_some() {
            return false;
        }
        let spared = self.fates().spared;
        spared
            .iter()
            .any(|spared| victims.iter().any(|victim| victim.group == spared.group))
    }

    /// CONT follows each signal, because a stopped process does not act on one until it is continued.
    fn send(&mut self, recipients: &[ProcessEntry], signal: i32, reach: Reach) {
        if reach == Reach::Leader || recipients.is_empty() {
            if !self.has_leader_exited() {
                self.send_to_process(self.root.leader, signal);
            }
            return;
        }
        let targets = self.tree.targets(recipients);
        for signal in [signal, SIGCONT] {
            for target in &targets {
                self.host.send(*target, signal);
            }
        }
    }

    fn send_to_process(&mut self, pid: Pid, signal: i32) {
        self.host.send(SignalTarget::Process(pid), signal);
        self.host.send(SignalTarget::Process(pid), SIGCONT);
    }

    /// This must come before the signal, while their command lines can still be read.
    fn note_victims(&mut self, victims: &[ProcessEntry]) {
        for victim in victims.iter().filter(|victim| !victim.zombie) {
            if victim.pid != self.root.leader {
                self.facts.leftovers.killed_names.add(&victim.name);
                if self.is_daemon(victim) {
                    self.facts.leftovers.killed_daemon_names.add(&victim.name);
                }
            }
            if is_client_name(&victim.name) {
                self.note_ended_client(victim.pid);
            }
        }
    }

    fn note_ended_client(&mut self, pid: Pid) {
        let mark = self.task.sweep.as_ref().map(|sweep| sweep.mark.as_str());
        match ContainerClient::of(&self.tree.command_line(pid), mark) {
            Some(ContainerClient::Marked) => self.ended_clients.marked = true,
            Some(ContainerClient::Unmarked) => self.ended_clients.unmarked = true,
            None => {}
        }
    }
}
