use proptest::prelude::*;
use serde_json::{Value, json};

use super::checker::{FULL_WINDOW, LONGEST_MATCH};
use super::{Checker, Expect, Need, Stream};

fn expect(table: Value) -> Expect {
    serde_json::from_value(table).unwrap()
}

#[test]
fn the_last_match_counts_across_streams() {
    let mut checker = Checker::new(expect(json!({"min": {r"n=(\d+)": 1}})));
    checker.feed(Stream::Stderr, b"n=7\n");
    checker.feed(Stream::Stdout, b"n=5\n");
    checker.feed(Stream::Stderr, b"n=0\n");
    checker.feed(Stream::Stdout, b"bye\n");
    assert_eq!(
        checker.finish().unwrap().summary,
        r"'n=(\d+)' is 0, expected at least 1"
    );
}

#[test]
fn every_shortfall_is_told() {
    let table = json!({"matches": "done", "not_matches": "error", "min": {"a=(.)": 1, "b=(.)": 2}});
    let finding = expect(table).check_text(b"error a=x").unwrap();
    assert_eq!(
        finding.summary,
        "the output does not match 'done'; the output matches 'error', which it must not; \
         'a=(.)' did not capture a plain number; 'b=(.)' never appeared, expected at least 2"
    );
}

#[test]
fn an_unused_stderr_is_not_an_empty_line() {
    assert_eq!(
        expect(json!({"not_matches": "^$"})).check_text(b"text"),
        None
    );
}

#[test]
fn the_most_demanding_pattern_sets_the_need() {
    for (table, need) in [
        (json!({"exit_code": 0}), None),
        (json!({"matches": "ok"}), Some(Need::FindAscii)),
        (json!({"not_matches": "error"}), Some(Need::RuleOutAscii)),
        (json!({"matches": "好"}), Some(Need::ReadUnicode)),
        (json!({"not_matches": r"\p{Han}"}), Some(Need::ReadUnicode)),
    ] {
        assert_eq!(expect(table.clone()).need(), need, "{table}");
    }
}

/// The lines that matter come after `length` bytes, and a whole window follows them.
fn output_with_lines_after(length: usize) -> Vec<u8> {
    let mut text = b"n=1\n".to_vec();
    text.resize(length, b'x');
    text.extend(b"Done\nn=12345\r\nDone.\n");
    text.resize(text.len() + FULL_WINDOW, b'y');
    text
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn windows_and_chunks_do_not_change_the_result(
        shift in 0..40usize,
        edge in prop::sample::select(vec![FULL_WINDOW, FULL_WINDOW - LONGEST_MATCH]),
        chunk in 1000..70_000usize,
    ) {
        let text = output_with_lines_after(edge - shift);
        let mut checker = Checker::new(expect(json!({
            "min": {r"^n=(\d+)$": 12345},
            "matches": r"^Done\.$",
            "not_matches": "^Done$",
        })));
        let (first, rest) = text.split_at(FULL_WINDOW);
        for bytes in first.chunks(chunk).chain(rest.chunks(chunk)) {
            checker.feed(Stream::Stdout, bytes);
        }
        prop_assert_eq!(checker.finish(), None);
    }
}
