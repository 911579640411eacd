//! The fake clock and the format of the binary are Linux's.

use std::fs::File;
use std::io::Read;

use simulator::{Reply, wire};

use super::rig::{CHAT, KEY_HEADER, Providers, question, with_keys};
use crate::support::{Guard, Sandbox, wait_until};

#[test]
fn a_stall_across_a_sleep_is_tried_again_and_moves_no_breaker() {
    let providers = Providers::scripted(|request| match request.index {
        0..3 => Reply::stream().hang(),
        _ => wire::healthy(request),
    });
    let configuration = providers.configuration("guard = { first_output = '2s', backoff = [] }");
    let guard = Guard::start(with_keys(Sandbox::with_fake_clock(&configuration)));
    let calls = [0; 3].map(|_| guard.begin(CHAT, &[KEY_HEADER], &question("m")));
    wait_until("the requests", || providers.main.requests().len() == 3);
    guard.sandbox.write("slept", "");
    for mut call in calls {
        call.answer().is(200).came_from("main");
    }
    assert_eq!(guard.records(3)[0]["attempts"][0]["reason"], "slept");
    guard.stop().run("breaker log").never_says("opened");
}

#[test]
fn the_binary_that_listens_is_position_independent() {
    const ELF_SHARED_OBJECT: u16 = 3;
    let mut header = [0; 18];
    let mut binary = File::open(env!("CARGO_BIN_EXE_probe-runner")).unwrap();
    binary.read_exact(&mut header).unwrap();
    let file_type = u16::from_ne_bytes([header[16], header[17]]);
    assert_eq!(file_type, ELF_SHARED_OBJECT);
}
