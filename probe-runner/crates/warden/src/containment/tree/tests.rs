use std::collections::BTreeSet;

use super::{ProcessTree, TreeRoot};
use crate::sys::fake_xnu::{FakeXnu, LAUNCHD};
use crate::sys::{Pid, SignalTarget};

const SHELL: i32 = 100;
const WARDEN: i32 = 101;
const LEADER: i32 = 102;

/// The leader starts in the shell's group, as under `--foreground`.
fn mac() -> FakeXnu {
    let table = FakeXnu::booted();
    table.fork(LAUNCHD, SHELL, "zsh");
    table.setsid(SHELL);
    table.fork(SHELL, WARDEN, "probe-runner");
    table.fork(WARDEN, LEADER, "job");
    table.setpgid(WARDEN, WARDEN);
    table
}

fn watch(table: &FakeXnu) -> ProcessTree<'_> {
    let leader = Pid::from_raw(LEADER);
    let root = TreeRoot {
        leader,
        group: leader,
    };
    ProcessTree::remembering(table, Pid::from_raw(WARDEN), root)
}

fn pids(tree: &mut ProcessTree) -> BTreeSet<i32> {
    tree.members()
        .iter()
        .map(|process| process.pid.as_raw())
        .collect()
}

#[test]
fn an_unrelated_orphan_in_the_callers_group_is_not_ours() {
    let table = mac();
    let mut tree = watch(&table);
    table.fork(LEADER, 200, "our child");
    tree.remember_descendants();
    table.fork(SHELL, 300, "subshell");
    table.fork(300, 301, "their orphan");
    table.exit(300);
    table.exit(LEADER);
    assert_eq!(pids(&mut tree), [200].into());
}

#[test]
fn the_group_the_session_and_a_seen_daemons_workers_are_found_without_their_parents() {
    let table = mac();
    table.setsid(LEADER);
    let mut tree = watch(&table);
    table.fork(LEADER, 200, "daemon");
    table.setsid(200);
    tree.remember_descendants();
    table.fork(200, 201, "worker");
    table.exit(200);
    table.fork(LEADER, 202, "in the group");
    table.fork(LEADER, 203, "in a group of its own");
    table.setpgid(203, 203);
    table.exit(LEADER);
    assert_eq!(pids(&mut tree), [201, 202, 203].into());
}

#[test]
fn a_reused_pid_is_a_stranger_and_a_change_of_user_is_not() {
    let table = mac();
    let mut tree = watch(&table);
    table.fork(LEADER, 200, "short-lived");
    table.fork(LEADER, 201, "sudo");
    tree.remember_descendants();
    table.exit(200);
    table.fork(SHELL, 200, "stranger");
    table.setuid(201);
    table.exit(LEADER);
    assert_eq!(pids(&mut tree), [201].into());
}

#[test]
fn a_look_reads_only_the_tree() {
    let table = mac();
    table.setsid(LEADER);
    for pid in 1000..1600 {
        table.fork(LAUNCHD, pid, "bystander");
    }
    let mut tree = watch(&table);
    tree.remember_descendants();
    assert_eq!(pids(&mut tree), [LEADER].into());
    assert!(table.reads.get() < 10, "{}", table.reads.get());
}

#[test]
fn an_adopting_watcher_owns_all_its_descendants_but_the_strangers() {
    let table = mac();
    table.fork(WARDEN, 200, "stranger");
    table.fork(200, 201, "their child");
    table.fork(LEADER, 300, "orphan");
    table.exit_leaving_orphans_to(LEADER, WARDEN);
    let strangers = vec![Pid::from_raw(200)];
    let mut tree = ProcessTree::adopting(&table, Pid::from_raw(WARDEN), None, strangers);
    assert_eq!(pids(&mut tree), [300].into());
}

#[test]
fn a_group_is_signalled_whole_only_if_it_is_the_trees_own() {
    let table = mac();
    let mut tree = watch(&table);
    table.fork(LEADER, 200, "daemon");
    table.setsid(200);
    table.fork(200, 201, "worker");
    let members = tree.members();
    let daemons_group = SignalTarget::Group(Pid::from_raw(200));
    let leader_alone = SignalTarget::Process(Pid::from_raw(LEADER));
    assert_eq!(tree.targets(&members), [daemons_group, leader_alone]);
}
