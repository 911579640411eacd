//! A process table that behaves as that of macOS does, by its source.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use super::{Pid, ProcessEntry, ProcessTable, Withheld};

pub const LAUNCHD: i32 = 1;

struct Entry {
    process: ProcessEntry,
    command_line: Vec<String>,
    is_another_users: bool,
}

pub struct FakeXnu {
    entries: RefCell<BTreeMap<i32, Entry>>,
    clock: Cell<u64>,
    /// How often a process was read in full, which is what costs time.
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
        table.fork(0, 0, "kernel_task");
        table.fork(0, LAUNCHD, "/sbin/launchd");
        table.setsid(LAUNCHD);
        table
    }

    pub fn fork(&self, parent: i32, pid: i32, command_line: &str) {
        self.clock.set(self.clock.get() + 100);
        let mut entries = self.entries.borrow_mut();
        let inherited = entries
            .get(&parent)
            .map(|entry| (entry.process.group, entry.process.session));
        let (group, session) = inherited.unwrap_or((Pid::from_raw(0), Pid::from_raw(0)));
        let command_line: Vec<_> = command_line.split(' ').map(str::to_owned).collect();
        let process = ProcessEntry {
            pid: Pid::from_raw(pid),
            parent: Pid::from_raw(parent),
            group,
            session,
            name: command_line[0].clone(),
            started: Some(self.clock.get()),
            zombie: false,
        };
        entries.insert(
            pid,
            Entry {
                process,
                command_line,
                is_another_users: false,
            },
        );
    }

    /// Orphans always go to launchd.
    pub fn exit(&self, pid: i32) {
        let mut entries = self.entries.borrow_mut();
        entries.remove(&pid);
        for orphan in entries
            .values_mut()
            .filter(|entry| entry.process.parent.as_raw() == pid)
        {
            orphan.process.parent = Pid::from_raw(LAUNCHD);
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
        change(
            self.entries
                .borrow_mut()
                .get_mut(&pid)
                .expect("the test made this process"),
        );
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
        match self.entries.borrow().get(&pid.as_raw()) {
            Some(entry) if entry.is_another_users || pid.as_raw() == 0 => Err(Withheld),
            entry => Ok(entry
                .map(|entry| entry.command_line.clone())
                .unwrap_or_default()),
        }
    }
}
