//! Past a limit the refusal is quick and in the wire's shape, and harms no other call.

use std::time::Duration;

use simulator::{Reply, Request};

use super::rig::{ANSWER, CHAT, KEY_HEADER, Providers, QUICK, Rig, question, streamed};
use crate::support::{Connection, Guard, wait_until};

fn head_stating(path: &str, mebibytes: usize) -> String {
    format!(
        "POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n",
        mebibytes << 20
    )
}

/// Returns once the guard has set the memory aside.
fn begin_upload(rig: &Rig, mebibytes: usize) -> Connection {
    let mut upload = rig.guard.connect();
    upload.send(head_stating(CHAT, mebibytes).replace("host:", "expect: 100-continue\r\nhost:"));
    upload.head().is(100);
    upload
}

#[test]
fn a_body_past_the_limit_is_refused_before_it_is_sent() {
    let rig = Rig::quick();
    let mut call = rig.guard.connect();
    call.send(head_stating("/main/v1/messages", 65));
    let answer = call.answer().is(413).says("guard: too-large");
    assert_eq!(answer.json()["type"], "error");
}

#[test]
fn a_client_that_sends_all_of_it_first_still_reads_the_refusal() {
    let rig = Rig::quick();
    let mut call = rig.guard.connect();
    call.send(head_stating(CHAT, 65));
    call.send(vec![b' '; 65 << 20]);
    call.answer().is(413);
}

#[test]
fn bodies_together_have_a_limit_that_frees_up_again() {
    let rig = Rig::quick();
    let uploads = [64; 8].map(|size| begin_upload(&rig, size));
    rig.ask("main", &question("m")).is(503).says("512 MiB");
    drop(uploads);
    wait_until("room", || rig.ask("main", &question("m")).status == 200);
}

#[test]
fn a_held_reply_counts_towards_that_limit_and_blames_no_provider() {
    let flood = |_: &Request| Reply::stream().repeat(": ping\n\n".repeat(1000), Duration::ZERO);
    let rig = Providers::scripted(flood).guarded("");
    let _uploads = [64, 64, 64, 64, 64, 64, 64, 63].map(|size| begin_upload(&rig, size));
    rig.ask("alone", &streamed("m")).is(424).says("512 MiB");
    rig.guard.records(1);
    rig.guard.sandbox.run("breaker status").never_says("alone");
}

#[test]
fn bad_requests_harm_no_other_call() {
    let rig = Rig::quick();
    let mut slow = rig.guard.begin(CHAT, &[KEY_HEADER], &question("slow-1"));
    let deep = format!("{{\"a\":{}", "[".repeat(100_000));
    for body in ["", "[]", "{\"model\": ", &deep] {
        let mut call = rig.guard.connect();
        call.request(&format!("POST {CHAT}"), &[KEY_HEADER], body);
        call.answer().is(400).says("not a JSON object");
    }
    let mut garbage = rig.guard.connect();
    garbage.send(b"\x16\x03\x01 not http\r\n\r\n");
    garbage.answer().is(400);
    rig.guard.connect().send(head_stating(CHAT, 1));
    slow.answer().is(200);
}

#[test]
fn a_flood_of_keep_alives_is_a_stall_and_starves_no_other_call() {
    let flood = |request: &Request| match request.index {
        0 => Reply::stream().repeat(": ping\n\n".repeat(100), Duration::ZERO),
        _ => simulator::by_model(request),
    };
    let rig = Providers::scripted(flood).guarded(QUICK);
    let mut flooded = rig.guard.begin(CHAT, &[KEY_HEADER], &question("a"));
    wait_until("the flood", || rig.counts() == [1, 0]);
    rig.ask("main", &question("b")).is(200).came_from("main");
    flooded.answer().is(200).says(ANSWER);
}

#[test]
fn connections_past_the_limit_are_told_so() {
    let providers = Providers::by_model();
    let guard = Guard::start_after("ulimit -n 94", providers.sandbox(""));
    let idle = [0; 10].map(|_| guard.connect());
    let answer = guard
        .post(CHAT, &[KEY_HEADER], &question("m"))
        .is(503)
        .says("limit of 10 connections");
    assert_eq!(answer.header("x-should-retry"), None);
    drop(idle);
    wait_until("room", || {
        guard.post(CHAT, &[KEY_HEADER], &question("m")).status == 200
    });
}

#[test]
fn two_hundred_calls_at_once_all_finish_even_under_a_macs_limit_on_files() {
    let providers = Providers::by_model();
    let guard = Guard::start_after("ulimit -Sn 256", providers.sandbox(""));
    let calls: Vec<_> = (0..200)
        .map(|_| guard.begin(CHAT, &[KEY_HEADER], &question("slow-2")))
        .collect();
    for mut call in calls {
        call.answer().is(200).came_from("main");
    }
    assert_eq!(guard.stop().reasons(), ["ok"; 200]);
}
