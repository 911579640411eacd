//! A warden's watch over one task, from its start to the last look.

use std::time::{Duration, Instant};

use nix::libc::{SIGCONT, SIGKILL, SIGTERM};
use nix::unistd::getsid;

use crate::container::client_command::{self, Client};
use crate::family::{Family, Head};
use crate::serve::Warden;
use crate::sys::{self, Exit, Kernel, Pid, Placement, ProcessEntry, ProcessTable, Reaped};
use crate::task::{
    DEFAULT_KILL_AFTER, Intent, LeftoverPolicy, Order, Outcome, REAP_LIMIT, Reach, Report, Stop,
    Task,
};

/// A process that ends this soon after its leader, such as a `tee` that is flushing, has not leaked.
const SETTLE: Duration = Duration::from_millis(100);
/// The longest that leftovers get between TERM and KILL.
const LEFTOVER_GRACE: Duration = Duration::from_secs(1);
/// Where orphans cannot be adopted, the longest between two looks for descendants.
const LONGEST_BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// Nothing tells us when a process starts a session, or when one that is not our child ends.
const LOOK_AFTER_THE_END: Duration = Duration::from_millis(5);

pub struct Ending {
    pub outcome: Outcome,
    /// We ended a `docker exec` whose command was still running.
    pub has_cut_off_marked_client: bool,
}

pub struct Watch<'a> {
    warden: &'a mut Warden,
    task: &'a Task,
    leader: Pid,
    group: Pid,
    family: Family<'static>,
    has_strangers_as_children: bool,
    started: Instant,
    kill_at: Option<Instant>,
    /// It started after the supervisor had gone, to clean up after it.
    is_orphaned: bool,
    /// The last signal that was meant to end it, and who got it.
    told: Option<(i32, Reach)>,
    last_notice: Option<i32>,
    has_cut_off_unmarked_client: bool,
    ending: Ending,
}

impl<'a> Watch<'a> {
    pub fn new(
        warden: &'a mut Warden,
        task: &'a Task,
        head: Head,
        started: Instant,
        spared: Vec<Pid>,
    ) -> Self {
        Self {
            has_strangers_as_children: !spared.is_empty(),
            family: if warden.adopting {
                Family::adopted(Some(head), spared)
            } else {
                Family::watched(head)
            },
            is_orphaned: warden.abandoned,
            warden,
            task,
            leader: head.leader,
            group: head.group,
            started,
            kill_at: None,
            told: None,
            last_notice: None,
            has_cut_off_unmarked_client: false,
            ending: Ending {
                outcome: Outcome::default(),
                has_cut_off_marked_client: false,
            },
        }
    }

    pub fn run(mut self) -> Ending {
        self.await_leader();
        match self.ending.outcome.end {
            Some(end) => {
                let died_of = |signal: i32| {
                    end == Exit::Signalled(signal) || end == Exit::Exited(128 + signal)
                };
                self.ending.outcome.stopped |= self.last_notice.is_some_and(died_of);
                self.await_leftovers();
            }
            None => {
                self.ending.outcome.stopped |= !self.ending.outcome.timed_out;
                self.note_sent(SIGKILL);
            }
        }
        // A script may have killed its own `docker exec` before we ever saw it.
        let was_cut_short = self.ending.outcome.was_cut_short();
        self.has_cut_off_unmarked_client |= was_cut_short
            && self.task.sweep.is_none()
            && client_command::is_mentioned(&self.task.launch.arguments);
        self.ending.outcome.clean = self.kill_the_doomed() && !self.has_cut_off_unmarked_client;
        self.note_kept();
        self.ending
    }

    fn deadline(&self) -> Option<Instant> {
        self.task.timeout.map(|timeout| self.started + timeout)
    }

    /// Returns when the leader has ended, or it is time for KILL.
    fn await_leader(&mut self) {
        while !self.must_kill() {
            let deadline = self.deadline().filter(|_| !self.ending.outcome.timed_out);
            self.wait(deadline);
            self.reap();
            if self.has_ended() {
                return;
            }
            if let Some(deadline) = deadline.filter(|deadline| Instant::now() >= *deadline) {
                self.ending.outcome.timed_out = true;
                let stop = Stop {
                    signal: self.task.signal,
                    kill_after: self.task.kill_after,
                    intent: Intent::End,
                };
                self.stop(stop, deadline);
            }
        }
    }

    fn await_leftovers(&mut self) {
        if self.is_gone() {
            return;
        }
        let now = Instant::now();
        match self.told {
            // Those who were told to stop along with their leader keep the grace that the user chose.
            Some((_, Reach::Everyone | Reach::Group)) => {
                _ = self.kill_at.get_or_insert(now + DEFAULT_KILL_AFTER)
            }
            _ => {
                let grace = self
                    .task
                    .kill_after
                    .map_or(LEFTOVER_GRACE, |grace| grace.min(LEFTOVER_GRACE));
                self.kill_by(Some(now + SETTLE + grace));
            }
        }
        self.kill_by(
            self.deadline()
                .zip(self.task.kill_after)
                .map(|(deadline, grace)| deadline + grace),
        );
        if self.await_gone(Some(now + SETTLE)) {
            return;
        }
        let doomed = self.doomed();
        let untold: Vec<_> = doomed
            .iter()
            .filter(|process| !self.was_told(process))
            .cloned()
            .collect();
        if self.told.is_none() || !untold.is_empty() {
            self.count_leftovers(&untold);
            self.end(&untold, SIGTERM);
        }
        if !self.await_gone(None) {
            let doomed = self.doomed();
            self.count_leftovers(&doomed);
        }
    }

    /// A second signal would hurry a process that is already stopping. A shell's background jobs ignore the
    /// terminal's signals, so those tell nobody.
    fn was_told(&self, process: &ProcessEntry) -> bool {
        match self.told {
            None | Some((nix::libc::SIGINT | nix::libc::SIGQUIT, _)) => false,
            Some((_, reach)) => self.reaches(reach, process),
        }
    }

    /// It counts at least one, since a chain of short-lived processes can slip between looks.
    fn count_leftovers(&mut self, leftovers: &[ProcessEntry]) {
        let living = leftovers.iter().filter(|process| !process.zombie).count() as u32;
        self.ending.outcome.leaked = self.ending.outcome.leaked.max(living).max(1);
    }

    fn await_gone(&mut self, until: Option<Instant>) -> bool {
        while !self.is_gone() {
            if self.must_kill() || until.is_some_and(|until| Instant::now() >= until) {
                return false;
            }
            self.wait(until);
        }
        true
    }

    fn kill_the_doomed(&mut self) -> bool {
        let give_up = Instant::now() + REAP_LIMIT;
        let mut is_first_round = true;
        while !self.is_gone() {
            if Instant::now() >= give_up {
                return false;
            }
            if is_first_round || self.spares_some() {
                let doomed = self.doomed();
                self.end(&doomed, SIGKILL);
            } else {
                self.family.kill_all();
            }
            is_first_round = false;
            self.warden
                .wait(Some(Instant::now() + Duration::from_millis(2)));
        }
        true
    }

    fn must_kill(&self) -> bool {
        self.is_abandoned() || self.kill_at.is_some_and(|time| Instant::now() >= time)
    }

    fn is_abandoned(&self) -> bool {
        self.warden.abandoned && !self.is_orphaned
    }

    fn has_ended(&self) -> bool {
        self.ending.outcome.end.is_some()
    }

    fn kill_by(&mut self, time: Option<Instant>) {
        self.kill_at = self.kill_at.into_iter().chain(time).min();
    }

    fn wait(&mut self, until: Option<Instant>) {
        let mut look_in = None;
        if self.has_ended() && (self.spares_some() || !self.warden.adopting) {
            look_in = Some(LOOK_AFTER_THE_END);
        } else if !self.warden.adopting {
            self.family.glance();
            // Most daemons detach as their starter begins, so the early looks are close together.
            look_in = Some(
                (self.started.elapsed() / 4).clamp(Duration::from_millis(1), LONGEST_BETWEEN_LOOKS),
            );
        }
        let next_look = look_in.map(|pause| Instant::now() + pause);
        if let Some(Order::Stop(stop)) = self
            .warden
            .wait([until, self.kill_at, next_look].into_iter().flatten().min())
        {
            self.reap();
            self.ending.outcome.stopped |= !self.has_ended() && stop.intent != Intent::Notice;
            self.stop(stop, Instant::now());
        }
    }

    fn stop(
        &mut self,
        Stop {
            signal,
            kill_after,
            intent,
        }: Stop,
        from: Instant,
    ) {
        let reach = match (intent, self.task.reach) {
            (Intent::Request | Intent::Notice, Reach::Everyone) => Reach::Group,
            (_, reach) => reach,
        };
        let mut hearers = self.family.members();
        hearers.retain(|process| self.reaches(reach, process));
        if intent == Intent::Notice {
            self.last_notice = Some(signal);
            self.send(&hearers, signal, reach);
            self.warden.report(&Report::Signalled(signal));
        } else {
            self.told = Some((signal, reach));
            self.note_victims(&hearers);
            self.send(&hearers, signal, reach);
            if !self.has_ended() {
                self.note_sent(signal);
            }
        }
        self.kill_by(kill_after.map(|grace| from + grace));
    }

    /// A stopped process does not act on a signal until it is continued.
    fn send(&self, hearers: &[ProcessEntry], signal: i32, reach: Reach) {
        if reach != Reach::Leader && !hearers.is_empty() {
            self.family.signal(hearers, &[signal, SIGCONT]);
        } else if !self.has_ended() {
            sys::send_signal(self.leader.as_raw(), signal);
            sys::send_signal(self.leader.as_raw(), SIGCONT);
        }
    }

    fn end(&mut self, victims: &[ProcessEntry], signal: i32) {
        self.note_victims(victims);
        let (spared, _) = if self.spares_some() {
            self.spared_and_doomed()
        } else {
            Default::default()
        };
        if spared
            .iter()
            .all(|kept| victims.iter().all(|victim| victim.group != kept.group))
        {
            return self.send(victims, signal, Reach::Everyone);
        }
        // A signal to the group would reach one that is spared.
        for victim in victims {
            sys::send_signal(victim.pid.as_raw(), signal);
            sys::send_signal(victim.pid.as_raw(), SIGCONT);
        }
    }

    fn reaches(&self, reach: Reach, process: &ProcessEntry) -> bool {
        match reach {
            Reach::Leader => process.pid == self.leader,
            Reach::Group => {
                let is_joined =
                    self.task.launch.placement == Placement::Join(process.group.as_raw());
                process.pid == self.leader
                    || [self.leader, self.group].contains(&process.group)
                    || is_joined
            }
            Reach::Everyone => true,
        }
    }

    /// This must come before the signal, while their command lines can still be read.
    fn note_victims(&mut self, victims: &[ProcessEntry]) {
        for victim in victims.iter().filter(|victim| !victim.zombie) {
            if victim.pid != self.leader {
                self.ending.outcome.killed.add(&victim.name);
                if self.is_daemon(victim) {
                    self.ending.outcome.killed_daemons.add(&victim.name);
                }
            }
            if client_command::may_be_client(&victim.name) {
                let mark = self.task.sweep.as_ref().map(|sweep| sweep.mark.as_str());
                match client_command::client(
                    &Kernel.command_line(victim.pid).unwrap_or_default(),
                    mark,
                ) {
                    Some(Client::Marked) => self.ending.has_cut_off_marked_client = true,
                    Some(Client::Unmarked) => self.has_cut_off_unmarked_client = true,
                    None => {}
                }
            }
        }
    }

    fn note_sent(&mut self, signal: i32) {
        if self.ending.outcome.sent.replace(signal) != Some(signal) {
            self.warden.report(&Report::Signalled(signal));
        }
    }

    fn note_kept(&mut self) {
        if !self.spares_some() || (self.warden.adopting && !self.reap()) {
            return;
        }
        let (mut kept, _) = self.spared_and_doomed();
        kept.retain(|process| !process.zombie);
        self.ending.outcome.kept = kept.len() as u32;
        for process in kept {
            self.ending.outcome.kept_names.add(&process.name);
        }
    }

    fn is_daemon(&self, process: &ProcessEntry) -> bool {
        process.session != self.leader && Ok(process.session) != getsid(None)
    }

    fn spares_some(&self) -> bool {
        match self.task.leftovers {
            LeftoverPolicy::Kill => false,
            LeftoverPolicy::KeepDaemons => self.has_ended() && !self.ending.outcome.was_cut_short(),
            LeftoverPolicy::Keep => !self.is_abandoned(),
        }
    }

    fn spared_and_doomed(&mut self) -> (Vec<ProcessEntry>, Vec<ProcessEntry>) {
        let members = self.family.members();
        if !self.spares_some() {
            return (Vec::new(), members);
        }
        let has_daemon = members
            .iter()
            .any(|member| !member.zombie && self.is_daemon(member));
        members
            .into_iter()
            .partition(|member| match self.task.leftovers {
                // As under GNU, only a KILL that the job itself needs takes its group with it.
                LeftoverPolicy::Keep => {
                    self.ending.outcome.sent != Some(SIGKILL)
                        || !self.reaches(self.task.reach, member)
                }
                // A daemon may talk through a helper that it started before it left the session, as ssh's master does
                // through its ProxyJump.
                _ => {
                    self.is_daemon(member)
                        || (has_daemon && sys::is_fed_by_pipe(member.pid, self.warden.supervisor))
                }
            })
    }

    fn doomed(&mut self) -> Vec<ProcessEntry> {
        self.spared_and_doomed().1
    }

    /// Collects every child that has ended. False when there is no child at all.
    fn reap(&mut self) -> bool {
        loop {
            match sys::reap(None) {
                Reaped::Child(pid, end) if pid == self.leader => {
                    _ = self.ending.outcome.end.get_or_insert(end)
                }
                Reaped::Child(..) => {}
                Reaped::NoneEnded => return true,
                Reaped::NoChildren => return false,
            }
        }
    }

    /// Whether all that is not spared has gone.
    fn is_gone(&mut self) -> bool {
        let has_children = self.reap();
        if !self.warden.adopting {
            return self.has_ended() && self.doomed().iter().all(|process| process.zombie);
        }
        // A zombie counts, since it may have left a child that this look missed.
        let may_have_only_others = self.spares_some() || self.has_strangers_as_children;
        !has_children || (may_have_only_others && self.has_ended() && self.doomed().is_empty())
    }
}
