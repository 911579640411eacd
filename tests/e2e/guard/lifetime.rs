//! A resident guard rereads its files, stops gently, and leaves a true record if it is killed.

use std::net::TcpStream;

use nix::libc::{SIGKILL, SIGTERM};

use super::rig::{CHAT, KEY_HEADER, MAIN_KEY, Providers, QUICK, Rig, question};
use crate::support::wait_until;

#[test]
fn term_lets_a_call_finish_and_takes_no_new_one() {
    let rig = Rig::quick();
    let mut idle = rig.guard.connect();
    let mut call = rig
        .guard
        .begin(CHAT, &[KEY_HEADER], &question("tokens-then-hang"));
    wait_until("the request", || rig.counts() == [1, 0]);
    rig.guard.process.signal(SIGTERM);
    wait_until("the port to close", || {
        TcpStream::connect(&rig.guard.address).is_err()
    });
    assert!(idle.is_closed_by_server());
    call.answer().is(200).came_from("spare");
    rig.guard.process.finish().exits(0);
    assert_eq!(rig.guard.sandbox.reasons(), ["fallback"]);
    rig.guard.sandbox.assert_deserted();
}

#[test]
fn a_second_term_ends_the_calls_in_flight() {
    let rig = Providers::by_model().guarded("");
    let _call = rig.guard.begin(CHAT, &[KEY_HEADER], &question("hang"));
    wait_until("the request", || rig.counts() == [1, 0]);
    rig.guard.process.signal(SIGTERM);
    wait_until("the note", || rig.guard.log().contains("stopping"));
    assert_eq!(rig.guard.stop().reasons(), ["interrupted"]);
}

#[test]
fn a_call_that_a_kill_cut_short_is_lost() {
    let rig = Providers::by_model().guarded("");
    let _call = rig.guard.begin(CHAT, &[KEY_HEADER], &question("hang"));
    wait_until("the request", || rig.counts() == [1, 0]);
    rig.guard.process.signal(SIGKILL);
    rig.guard.process.finish();
    assert_eq!(rig.guard.sandbox.reasons(), ["lost"]);
}

#[test]
fn hup_rereads_the_configuration_and_keys_without_dropping_a_call() {
    let providers = Providers::by_model();
    let in_file = providers.configuration(QUICK).replacen(
        "api_key_env = 'MAIN_KEY'",
        "api_key_file = '~/key'",
        1,
    );
    let sandbox = providers.sandbox("");
    sandbox.configure(&in_file);
    sandbox.write("key", MAIN_KEY);
    let rig = providers.guarded_in(sandbox);
    let mut call = rig.guard.begin(CHAT, &[KEY_HEADER], &question("slow-1"));
    wait_until("the request", || rig.counts() == [1, 0]);

    rig.guard
        .sandbox
        .write("key", "sk-rotated-0011223344556677\n");
    rig.guard
        .sandbox
        .configure(&in_file.replace("providers.alone", "providers.renamed"));
    rig.guard.reload();
    call.answer().is(200);
    rig.ask("main", &question("http-402")).is(402);
    rig.guard
        .post(
            CHAT,
            &["x-api-key: sk-rotated-0011223344556677"],
            &question("http-402"),
        )
        .is(200);
    rig.ask("renamed", &question("m")).is(200);
}

#[test]
fn a_bad_file_keeps_the_old_configuration() {
    let providers = Providers::by_model();
    let good = providers.configuration(QUICK);
    let rig = providers.guarded(QUICK);
    let bad_files = [
        "this is not TOML".to_owned(),
        String::new(),
        good.replace("first_output", "frist_output"),
        good.replace("'spare-model'", "7"),
        good.replace("SPARE_KEY", "UNSET_KEY"),
    ];
    for (earlier, bad) in bad_files.iter().enumerate() {
        rig.guard.sandbox.configure(bad);
        rig.guard.reload();
        assert_eq!(
            rig.guard.log().matches("not reloaded").count(),
            earlier + 1,
            "{bad}"
        );
        rig.ask("main", &question("http-402"))
            .is(200)
            .came_from("spare");
    }
}

#[test]
fn a_new_provider_that_lacks_its_key_does_not_hold_up_a_reload() {
    let providers = Providers::by_model();
    let added = format!(
        "providers.added = {{ base_url = '{}', api_key_env = 'UNSET_KEY' }}",
        providers.main.base_url()
    );
    let longer = providers.configuration(&added);
    let rig = providers.guarded("");
    rig.guard.sandbox.configure(&longer);
    rig.guard.reload();
    rig.ask("added", &question("m")).is(200);
    wait_until("the warning", || {
        rig.guard.log().contains("calls to added get no fallback")
    });
}
