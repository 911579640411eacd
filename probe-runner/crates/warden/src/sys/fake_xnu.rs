//! This process table behaves as that of macOS does, by its source.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use nix::unistd::Pid;

use super::table::{ProcessEntry, ProcessTable, Withheld};

const KERNEL_TASK: i32 = 0;
pub const LAUNCHD: i32 = 1;

struct Entry {
    process: ProcessEntry,
    command_line: Vec<String>,
    is_another_users: bool,
}

pub struct FakeXnu {
    entries: RefCell<BTreeMap<i32, Entry>>,
    clock: Cell<u64>,
    /// It counts how often a process was read in full, which is what costs time.
    pub reads: Cell<usize>,
}

impl FakeXnu {
    /// Pid 0 is there, and is its own parent.
    pub fn booted() -> Self {
        let table = Self {
            entries: RefCell::default(),
            clock: Cell::new(0),
            reads: Cell::new(0),
        };
        table.fork(KERNEL_TASK, KERNEL_TASK, "kernel_task");
        table.fork(KERNEL_TASK, LAUNCHD, "/sbin/launchd");
        table.setsid(LAUNCHD);
        table
    }

    pub fn fork(&self, parent: i32, pid: i32, command_line: &str) {
        self.clock.set(self.clock.get() + 100);
        let mut entries = self.entries.borrow_mut();
        let parents_entry = entries.get(&parent).map(|entry| &entry.process);
        let kernel_task = Pid::from_raw(KERNEL_TASK);
        let command_line: Vec<_> = command_line.split(' ').map(str::to_owned).collect();
        let process = ProcessEntry {
            pid: Pid::from_raw(pid),
            parent: Pid::from_raw(parent),
            group: parents_entry.map_or(kernel_task, |parent| parent.group),
            session: parents_entry.map_or(kernel_task, |parent| parent.session),
            name: command_line[0].clone(),
            started: Some(self.clock.get()),
            zombie: false,
        };
        let entry = Entry {
            process,
            command_line,
            is_another_users: false,
        };
        entries.insert(pid, entry);
    }

    /// Orphans always go to launchd.
    pub fn exit(&self, pid: i32) {
        self.exit_leaving_orphans_to(pid, LAUNCHD);
    }

    /// This is what a subreaper on Linux would see.
    pub fn exit_leaving_orphans_to(&self, pid: i32, adopter: i32) {
        self.entries.borrow_mut().remove(&pid);
        for orphan in self.children(Pid::from_raw(pid)) {
            self.change(orphan.as_raw(), |entry| {
                entry.process.parent = Pid::from_raw(adopter);
            });
        }
    }

    pub fn setpgid(&self, pid: i32, group: i32) {
        self.change(pid, |entry| entry.process.group = Pid::from_raw(group));
    }

    pub fn setsid(&self, pid: i32) {
        self.setpgid(pid, pid);
        self.change(pid, |entry| entry.process.session = Pid::from_raw(pid));
    }

    /// Its start time and arguments are then withheld.
    pub fn setuid(&self, pid: i32) {
        self.change(pid, |entry| {
            entry.is_another_users = true;
            entry.process.started = None;
        });
    }

    fn change(&self, pid: i32, change: impl FnOnce(&mut Entry)) {
        let mut entries = self.entries.borrow_mut();
        change(entries.get_mut(&pid).expect("the test made this process"));
    }

    fn select(&self, is_wanted: impl Fn(&ProcessEntry) -> bool) -> Vec<Pid> {
        let entries = self.entries.borrow();
        entries
            .values()
            .map(|entry| &entry.process)
            .filter(|process| is_wanted(process))
            .map(|process| process.pid)
            .collect()
    }
}

impl ProcessTable for FakeXnu {
    fn process(&self, pid: Pid) -> Option<ProcessEntry> {
        self.reads.set(self.reads.get() + 1);
        assert!(
            self.reads.get() < 100_000,
            "the table is being read without end"
        );
        Some(self.entries.borrow().get(&pid.as_raw())?.process.clone())
    }

    fn pids(&self) -> Vec<Pid> {
        self.select(|_| true)
    }

    fn children(&self, parent: Pid) -> Vec<Pid> {
        self.select(|process| process.parent == parent)
    }

    fn in_group(&self, group: Pid) -> Vec<Pid> {
        self.select(|process| process.group == group)
    }

    fn session_of(&self, pid: Pid) -> Option<Pid> {
        Some(self.entries.borrow().get(&pid.as_raw())?.process.session)
    }

    fn command_line(&self, pid: Pid) -> Result<Vec<String>, Withheld> {
        let entries = self.entries.borrow();
        let Some(entry) = entries.get(&pid.as_raw()) else {
            return Ok(Vec::new());
        };
        if entry.is_another_users || pid.as_raw() == KERNEL_TASK {
            return Err(Withheld);
        }
        Ok(entry.command_line.clone())
    }
}
