use engine::workflows::run::Preview;
use insta::assert_snapshot;
use model::kind::Kind;

use super::fixtures::HOSTILE;
use crate::output::dry_run;

fn previews() -> [Preview; 2] {
    let preview = |is_fallback, facts| Preview {
        probe: "chat".to_owned(),
        kind: Kind::LLM,
        is_fallback,
        can_run: !is_fallback,
        facts,
    };
    let of_first = vec![("model", "large".to_owned()), ("timeout", "90s".to_owned())];
    let of_fallback = vec![("error", HOSTILE.to_owned())];
    [preview(false, of_first), preview(true, of_fallback)]
}

#[test]
fn text_lists_the_facts_under_each_target() {
    assert_snapshot!(dry_run::text(&previews()));
}

#[test]
fn json_has_an_object_for_each_target() {
    assert_snapshot!(dry_run::json(&previews()));
}
