use std::time::Duration;

use model::record::Cleanup;
use nix::libc::{SIGHUP, SIGINT, SIGKILL, SIGTERM};

use super::fake_host::{Delivery, Event, LEADER, Played, Scene, System};
use crate::containment::protocol::{Intent, LeftoverPolicy, Reach, SignalOrder, Task};
use crate::sys::{Exit, Launch, Placement};

const CHILD: i32 = 200;
const DAEMON: i32 = 300;

/// Its deadline is at 5 s, and KILL follows at 7 s.
fn task(leftovers: LeftoverPolicy) -> Task {
    let launch = Launch::new(vec!["task".into()], Placement::Session);
    Task {
        leftovers,
        ..Task::new(launch, Duration::from_secs(5), Duration::from_secs(2))
    }
}

/// Every promise must hold whether or not orphans can be adopted.
fn on_each_system(task: &Task, arrange: impl Fn(&mut Scene)) -> [Played; 2] {
    [System::Linux, System::MacOs].map(|system| {
        let mut scene = Scene::new();
        arrange(&mut scene);
        scene.play(task, system)
    })
}

fn add_child(scene: &mut Scene) {
    scene.table.fork(LEADER, CHILD, "child");
}

fn add_daemon(scene: &mut Scene) {
    scene.table.fork(LEADER, DAEMON, "daemon");
    scene.table.setsid(DAEMON);
}

fn order(signal: i32, intent: Intent) -> Event {
    Event::Order(SignalOrder {
        signal,
        kill_after: None,
        intent,
    })
}

fn at(millis: u64, pid: i32, signal: i32) -> Delivery {
    Delivery {
        millis,
        pid,
        signal,
    }
}

#[test]
fn a_task_that_ends_by_itself_gets_no_signal_and_no_wait() {
    let arrange = |scene: &mut Scene| scene.script = vec![(30, Event::Exits(LEADER))];
    for played in on_each_system(&task(LeftoverPolicy::Kill), arrange) {
        assert_eq!(played.deliveries, []);
        assert_eq!(played.ended_at_millis, 30);
        assert_eq!(played.facts.exit, Some(Exit::Exited(0)));
        assert_eq!(played.facts.cleanup, Cleanup::Confirmed);
        assert!(!played.facts.was_cut_short());
    }
}

#[test]
fn the_deadline_signals_everyone_even_a_daemon() {
    for played in on_each_system(&task(LeftoverPolicy::KeepDaemons), add_daemon) {
        assert_eq!(
            played.deliveries,
            [at(5000, DAEMON, SIGTERM), at(5000, LEADER, SIGTERM)]
        );
        assert!(played.facts.timed_out);
        assert_eq!(played.facts.leftovers.killed, 0);
        assert_eq!(
            played.facts.leftovers.killed_daemon_names.list().unwrap(),
            "daemon"
        );
    }
}

#[test]
fn a_leader_that_outlives_its_grace_is_killed() {
    let arrange = |scene: &mut Scene| scene.dying_only_of_kill = vec![LEADER];
    for played in on_each_system(&task(LeftoverPolicy::Kill), arrange) {
        assert_eq!(
            played.deliveries,
            [at(5000, LEADER, SIGTERM), at(7000, LEADER, SIGKILL)]
        );
        assert_eq!(played.facts.last_signal, Some(SIGKILL));
        assert_eq!(played.facts.cleanup, Cleanup::Confirmed);
    }
}

#[test]
fn a_process_that_survives_kill_delays_the_end_only_by_the_reap_limit() {
    let arrange = |scene: &mut Scene| scene.immortal = vec![LEADER];
    for played in on_each_system(&task(LeftoverPolicy::Kill), arrange) {
        assert_eq!(played.ended_at_millis, 7150);
        assert_eq!(played.facts.cleanup, Cleanup::Unconfirmed);
    }
}

#[test]
fn a_child_that_ends_just_after_its_leader_has_not_leaked() {
    let arrange = |scene: &mut Scene| {
        add_child(scene);
        scene.script = vec![(30, Event::Exits(LEADER)), (120, Event::Exits(CHILD))];
    };
    for played in on_each_system(&task(LeftoverPolicy::Kill), arrange) {
        assert_eq!(played.deliveries, []);
        assert_eq!(played.facts.leftovers.killed, 0);
    }
}

#[test]
fn a_leftover_gets_term_after_settling_and_kill_a_second_later() {
    let arrange = |scene: &mut Scene| {
        add_child(scene);
        scene.dying_only_of_kill = vec![CHILD];
        scene.script = vec![(30, Event::Exits(LEADER))];
    };
    for played in on_each_system(&task(LeftoverPolicy::Kill), arrange) {
        assert_eq!(
            played.deliveries,
            [at(130, CHILD, SIGTERM), at(1130, CHILD, SIGKILL)]
        );
        assert_eq!(played.facts.leftovers.killed, 1);
        assert_eq!(played.facts.last_signal, None);
    }
}

#[test]
fn a_child_that_was_signalled_with_its_leader_keeps_its_grace_and_is_not_hurried() {
    let arrange = |scene: &mut Scene| {
        add_child(scene);
        scene.dying_only_of_kill = vec![CHILD];
    };
    for played in on_each_system(&task(LeftoverPolicy::Kill), arrange) {
        let wanted = [
            at(5000, LEADER, SIGTERM),
            at(5000, CHILD, SIGTERM),
            at(7000, CHILD, SIGKILL),
        ];
        assert_eq!(played.deliveries, wanted);
    }
}

#[test]
fn a_child_that_ignored_the_terminals_signal_still_gets_term() {
    let arrange = |scene: &mut Scene| {
        add_child(scene);
        scene.dying_only_of_kill = vec![CHILD];
        scene.script = vec![(30, order(SIGINT, Intent::AskToStop))];
    };
    for played in on_each_system(&task(LeftoverPolicy::Kill), arrange) {
        assert!(played.deliveries.contains(&at(130, CHILD, SIGTERM)));
    }
}

#[test]
fn a_finished_jobs_daemon_is_left_with_its_helper() {
    let arrange = |scene: &mut Scene| {
        add_daemon(scene);
        add_child(scene);
        scene.fed_by_pipe = vec![CHILD];
        scene.script = vec![(30, Event::Exits(LEADER))];
    };
    for played in on_each_system(&task(LeftoverPolicy::KeepDaemons), arrange) {
        assert_eq!(played.deliveries, []);
        assert_eq!(played.facts.leftovers.left_running, 2);
    }
}

#[test]
fn a_leftover_in_the_group_of_a_spared_helper_is_signalled_alone() {
    const HELPER: i32 = 400;
    let arrange = |scene: &mut Scene| {
        add_daemon(scene);
        add_child(scene);
        scene.table.fork(LEADER, HELPER, "helper");
        scene.fed_by_pipe = vec![HELPER];
        scene.script = vec![(30, Event::Exits(LEADER))];
    };
    for played in on_each_system(&task(LeftoverPolicy::KeepDaemons), arrange) {
        assert_eq!(played.deliveries, [at(130, CHILD, SIGTERM)]);
    }
}

#[test]
fn keeping_leftovers_spares_what_is_outside_the_group_even_from_kill() {
    let task = Task {
        reach: Reach::Group,
        ..task(LeftoverPolicy::Keep)
    };
    let arrange = |scene: &mut Scene| {
        add_daemon(scene);
        scene.dying_only_of_kill = vec![LEADER];
    };
    for played in on_each_system(&task, arrange) {
        assert_eq!(
            played.deliveries,
            [at(5000, LEADER, SIGTERM), at(7000, LEADER, SIGKILL)]
        );
        assert_eq!(played.facts.leftovers.left_running, 1);
    }
}

#[test]
fn the_loss_of_the_supervisor_kills_everyone_at_once() {
    let arrange = |scene: &mut Scene| {
        add_daemon(scene);
        scene.script = vec![(30, Event::SupervisorGoes)];
    };
    for played in on_each_system(&task(LeftoverPolicy::Keep), arrange) {
        assert_eq!(
            played.deliveries,
            [at(30, DAEMON, SIGKILL), at(30, LEADER, SIGKILL)]
        );
    }
}

#[test]
fn a_request_to_stop_starts_no_timer_of_its_own() {
    let arrange = |scene: &mut Scene| {
        scene.dying_only_of_kill = vec![LEADER];
        scene.script = vec![
            (30, order(SIGTERM, Intent::AskToStop)),
            (4000, Event::Exits(LEADER)),
        ];
    };
    for played in on_each_system(&task(LeftoverPolicy::Kill), arrange) {
        assert_eq!(played.deliveries, [at(30, LEADER, SIGTERM)]);
        assert!(played.facts.was_stopped);
    }
}

#[test]
fn a_job_that_dies_of_an_informing_signal_was_stopped() {
    let arrange = |scene: &mut Scene| scene.script = vec![(30, order(SIGHUP, Intent::Inform))];
    for played in on_each_system(&task(LeftoverPolicy::Kill), arrange) {
        assert!(played.facts.was_stopped);
    }
}

#[test]
fn a_job_that_outlives_an_informing_signal_was_not_stopped() {
    let arrange = |scene: &mut Scene| {
        scene.dying_only_of_kill = vec![LEADER];
        scene.script = vec![
            (30, order(SIGHUP, Intent::Inform)),
            (60, Event::Exits(LEADER)),
        ];
    };
    for played in on_each_system(&task(LeftoverPolicy::Kill), arrange) {
        assert!(!played.facts.was_stopped);
    }
}

#[test]
fn ending_an_unmarked_container_client_leaves_the_cleanup_unconfirmed() {
    let arrange = |scene: &mut Scene| scene.table.fork(LEADER, CHILD, "kubectl exec pod");
    for played in on_each_system(&task(LeftoverPolicy::Kill), arrange) {
        assert_eq!(played.facts.cleanup, Cleanup::Unconfirmed);
    }
}
