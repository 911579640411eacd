use model::reason::Reason;
use proptest::prelude::*;
use serde_json::json;

use super::OutputCheck;

const WITH_SCRIPT: OutputCheck = OutputCheck {
    may_have_script: true,
    expect: None,
};
const WITHOUT_SCRIPT: OutputCheck = OutputCheck {
    may_have_script: false,
    expect: None,
};

/// Judges the output of a job that is expected to report at least `new=1`.
fn reason(text: &str, check: OutputCheck) -> Option<Reason> {
    let expect = serde_json::from_value(json!({"min": {r"new=(\d+)": 1}})).unwrap();
    let check = OutputCheck {
        expect: Some(&expect),
        ..check
    };
    check.judge(text).map(|failure| failure.finding.reason)
}

fn agent_output(prompt: &str, response: &str) -> String {
    format!("# Cron Job: a\n\n## Prompt\n{prompt}\n\n## Response\n\n{response}\n")
}

#[test]
fn an_agents_output_is_judged_by_its_script_and_its_response() {
    #[rustfmt::skip]
    let cases = [
        ("\nreport new=5", "new=0", WITHOUT_SCRIPT, Reason::Expectation),
        ("\n## Script Error\n```\nexit 3\n```", "new=1", WITH_SCRIPT, Reason::Expectation),
        ("\ngo", "(No response generated)", WITHOUT_SCRIPT, Reason::Empty),
        ("\ngo", "API call failed after 3 retries: HTTP 429: new=9", WITHOUT_SCRIPT, Reason::RateLimit),
    ];
    for (prompt, response, check, expected) in cases {
        let text = agent_output(prompt, response);
        assert_eq!(reason(&text, check), Some(expected), "{text}");
    }
}

#[test]
fn a_scripts_output_is_judged_unless_its_gate_was_closed() {
    #[rustfmt::skip]
    let cases = [
        ("**Mode:** no_agent (script)\n\n---\n\nnew=2\n", None),
        ("**Mode:** no_agent (script)\n**Status:** silent (empty output)\n", Some(Reason::Expectation)),
        ("\nScript gate returned `wakeAgent=false`\n", None),
        ("**Mode:** monitor\n**Status:** no_change\n", None),
    ];
    for (rest, expected) in cases {
        let text = format!("# Cron Job: a\n{rest}");
        assert_eq!(reason(&text, WITH_SCRIPT), expected, "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(128))]

    #[test]
    fn nothing_in_the_prompt_changes_the_verdict(
        prompt in "(\n## Response\n|\n## Script Error\n|\n---\n|wakeAgent=false|new=[0-9]|\\PC){0,12}",
    ) {
        let met = agent_output(&prompt, "new=3");
        prop_assert_eq!(reason(&met, WITHOUT_SCRIPT), None);
        let unmet = agent_output(&prompt, "new=0");
        prop_assert_eq!(reason(&unmet, WITHOUT_SCRIPT), Some(Reason::Expectation));
    }
}
