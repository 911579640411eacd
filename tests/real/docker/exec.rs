//! A probe of the `docker-exec` kind runs its command inside, and leaves the container as it was.

use serde_json::Value;

use crate::container::Container;
use crate::support::name_case;

/// Probes with these keys, checks that nothing is left, and gives the record.
#[track_caller]
fn assert_judged(container: &Container, keys: &str, reason: &str) -> Value {
    name_case(keys);
    let record = container.probed_with(keys).expect("run p", reason);
    assert_eq!(record["process"]["cleanup"], "confirmed", "{record:#}");
    container.assert_idle();
    record
}

#[test]
fn a_command_runs_with_its_options_and_its_real_exit_code() {
    let keys = "
        command = 'id -u; pwd; printf $A; printf oops >&2; exit 137'
        user = 'nobody'
        cwd = '/tmp'
        env.A = 'b'";
    for container in Container::of_each_image() {
        let record = assert_judged(&container, keys, "exit-code");
        assert_eq!(record["process"]["exit_code"], 137);
        assert_eq!(record["output"]["stdout"], "65534\n/tmp\nb");
        assert_eq!(record["output"]["stderr"], "oops");
    }
}

#[test]
fn a_command_gets_its_input_byte_for_byte() {
    let input: Vec<u8> = (0..=u8::MAX).cycle().step_by(7).take(100_000).collect();
    for container in Container::of_each_image() {
        let sandbox = container.probed_with("command = ['md5sum']\nstdin_file = '~/input'");
        sandbox.write("input", &input);
        let record = sandbox.expect("run p", "ok");
        assert_eq!(
            record["output"]["stdout"],
            sandbox.sh("md5sum < input").stdout
        );
    }
}

#[test]
fn all_of_a_commands_output_is_checked() {
    let long = r"command = ['seq', '200000']
        expect = { matches = '^100000$', min.'(\d+)' = 200000 }";
    let nothing_new = r"command = 'echo new=0'
        expect.min.'new=(\d+)' = 1";
    for container in Container::of_each_image() {
        assert_judged(&container, long, "ok");
        assert_judged(&container, nothing_new, "expectation");
    }
}

#[test]
fn the_sentry_stays_out_of_the_commands_way() {
    let signals_its_group = r#"command = 'trap "" TERM; kill 0; test $input = mine'
        env.input = 'mine'"#;
    let lists_processes = "command = 'cat /proc/[0-9]*/cmdline'\nexpect.not_matches = 'worker'";
    for container in Container::of_each_image() {
        assert_judged(&container, signals_its_group, "ok");
        assert_judged(&container, lists_processes, "ok");
    }
}

#[test]
fn a_missing_program_folder_or_user_is_a_mistake() {
    for container in Container::of_each_image() {
        for keys in [
            "command = ['no-such-program']",
            "command = ['true']\ncwd = '/no/such'",
            "command = ['true']\nuser = 'no-such-user'",
        ] {
            assert_judged(&container, keys, "config");
        }
    }
}

#[test]
fn a_leftover_is_killed_even_if_the_command_kills_its_own_group() {
    for container in Container::of_each_image() {
        let record = assert_judged(
            &container,
            "command = 'setsid env -i sleep 300 &'",
            "leaked",
        );
        assert_eq!(record["process"]["leaked"], 1);
        let kills_its_group = "command = 'setsid sleep 300 & kill -KILL 0'";
        assert_judged(&container, kills_its_group, "probe-error");
    }
}

#[test]
fn a_run_leaves_not_even_a_zombie_where_there_is_no_init() {
    let hangs = "command = ['sleep', '300']\ntimeout = '1s'";
    for container in Container::of_each_image() {
        assert_judged(&container, "command = ['true']", "ok");
        assert_judged(&container, hangs, "deadline");
        let states = container.sh("cat /proc/[0-9]*/stat");
        assert!(!states.contains(") Z "), "{states}");
    }
}
