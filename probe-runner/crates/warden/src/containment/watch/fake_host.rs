//! This host plays a script on fake processes, and its clock moves only while the watch waits.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use nix::libc::{SIGCONT, SIGKILL};

use super::host::Host;
use super::knowledge::{StartedTask, Watch};
use crate::containment::protocol::{SignalOrder, Task, TaskFacts};
use crate::containment::tree::{ProcessTree, TreeRoot};
use crate::sys::fake_xnu::{FakeXnu, LAUNCHD};
use crate::sys::{Exit, Pid, ProcessTable, Reaped, SignalTarget};

const WARDEN: i32 = 101;
pub const LEADER: i32 = 102;

/// It says whether the warden adopts orphans.
#[derive(Clone, Copy, Debug)]
pub enum System {
    Linux,
    MacOs,
}

#[derive(Clone, Copy)]
pub enum Event {
    Exits(i32),
    Order(SignalOrder),
    SupervisorGoes,
}

/// This is a task's processes, and what will happen to them. Unless it says otherwise, any signal ends a process.
pub struct Scene {
    pub table: FakeXnu,
    pub dying_only_of_kill: Vec<i32>,
    pub immortal: Vec<i32>,
    pub fed_by_pipe: Vec<i32>,
    /// Each event has its time in milliseconds, and they are in order.
    pub script: Vec<(u64, Event)>,
}

#[derive(Debug, PartialEq)]
pub struct Delivery {
    pub millis: u64,
    pub pid: i32,
    pub signal: i32,
}

pub struct Played {
    pub facts: TaskFacts,
    /// It leaves out CONT.
    pub deliveries: Vec<Delivery>,
    pub ended_at_millis: u64,
}

impl Scene {
    /// Starts with a leader in a session of its own.
    pub fn new() -> Self {
        let table = FakeXnu::booted();
        table.fork(LAUNCHD, WARDEN, "probe-runner");
        table.fork(WARDEN, LEADER, "task");
        table.setsid(LEADER);
        Self {
            table,
            dying_only_of_kill: Vec::new(),
            immortal: Vec::new(),
            fed_by_pipe: Vec::new(),
            script: Vec::new(),
        }
    }

    pub fn play(&self, task: &Task, system: System) -> Played {
        let warden = Pid::from_raw(WARDEN);
        let leader = Pid::from_raw(LEADER);
        let root = TreeRoot {
            leader,
            group: leader,
        };
        let tree = match system {
            System::Linux => ProcessTree::adopting(&self.table, warden, Some(root), Vec::new()),
            System::MacOs => ProcessTree::remembering(&self.table, warden, root),
        };
        let started = Instant::now();
        let mut host = FakeHost {
            scene: self,
            system,
            script: self.script.iter().copied().collect(),
            started,
            now: started,
            unreaped: VecDeque::new(),
            has_lost_supervisor: false,
            deliveries: Vec::new(),
        };
        let watched = Watch::new(
            &mut host,
            StartedTask {
                task,
                root,
                tree,
                started,
            },
        )
        .run();
        Played {
            facts: watched.facts,
            ended_at_millis: host.millis(),
            deliveries: host.deliveries,
        }
    }
}

struct FakeHost<'a> {
    scene: &'a Scene,
    system: System,
    script: VecDeque<(u64, Event)>,
    started: Instant,
    now: Instant,
    unreaped: VecDeque<Reaped>,
    has_lost_supervisor: bool,
    deliveries: Vec<Delivery>,
}

impl FakeHost<'_> {
    fn millis(&self) -> u64 {
        (self.now - self.started).as_millis() as u64
    }

    fn deliver(&mut self, pid: i32, signal: i32) {
        let millis = self.millis();
        self.deliveries.push(Delivery {
            millis,
            pid,
            signal,
        });
        let ignores_it = signal != SIGKILL && self.scene.dying_only_of_kill.contains(&pid);
        if !ignores_it && !self.scene.immortal.contains(&pid) {
            self.end(pid, Exit::Signalled(signal));
        }
    }

    fn end(&mut self, pid: i32, exit: Exit) {
        let table = &self.scene.table;
        let process = table.process(Pid::from_raw(pid)).expect("it is running");
        if process.parent.as_raw() == WARDEN {
            self.unreaped.push_back(Reaped::Child(process.pid, exit));
        }
        match self.system {
            System::Linux => table.exit_leaving_orphans_to(pid, WARDEN),
            System::MacOs => table.exit(pid),
        }
    }

    /// Moves the clock to the next event and gives it, unless `until` comes first.
    fn next_event(&mut self, until: Option<Instant>) -> Option<Event> {
        if let Some(&(millis, event)) = self.script.front() {
            let time = self.started + Duration::from_millis(millis);
            if until.is_none_or(|until| time <= until) {
                self.script.pop_front();
                self.now = time;
                return Some(event);
            }
        }
        self.now = until.expect("the watch would wait for ever");
        None
    }
}

impl Host for FakeHost<'_> {
    fn now(&self) -> Instant {
        self.now
    }

    fn wait(&mut self, until: Option<Instant>) -> Option<SignalOrder> {
        if !self.unreaped.is_empty() {
            return None;
        }
        match self.next_event(until)? {
            Event::Order(order) => return Some(order),
            Event::Exits(pid) => self.end(pid, Exit::Exited(0)),
            Event::SupervisorGoes => self.has_lost_supervisor = true,
        }
        None
    }

    fn has_lost_supervisor(&self) -> bool {
        self.has_lost_supervisor
    }

    fn reap(&mut self) -> Reaped {
        if let Some(child) = self.unreaped.pop_front() {
            child
        } else if self.scene.table.children(Pid::from_raw(WARDEN)).is_empty() {
            Reaped::NoChildren
        } else {
            Reaped::NoneEnded
        }
    }

    fn send(&mut self, target: SignalTarget, signal: i32) {
        if signal == SIGCONT {
            return;
        }
        let recipients = match target {
            SignalTarget::Process(pid) => vec![pid],
            SignalTarget::Group(group) => self.scene.table.in_group(group),
        };
        for pid in recipients {
            self.deliver(pid.as_raw(), signal);
        }
    }

    fn report_signal(&mut self, _signal: i32) {}

    fn is_fed_by_pipe(&self, pid: Pid) -> bool {
        self.scene.fed_by_pipe.contains(&pid.as_raw())
    }
}
