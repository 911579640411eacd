//! Some models put their reasoning in front of the answer, where it must not be taken for part of it.

use crate::llm::reply::Reply;

/// A chat template may have sent the opening tag itself. The model then closes it on a line of its own, and leaves a
/// blank line before the answer.
const LONE_CLOSING_TAG: &str = "\n</think>\n\n";

pub struct SplitText<'a> {
    /// An answer may only be speaking of the tags, so this is kept beside the answer.
    pub presumed_thinking: Option<&'a str>,
    pub answer: &'a str,
}

impl<'a> SplitText<'a> {
    pub fn of(reply: &'a Reply) -> Self {
        if let Some(tagged) = reply.tagged_text() {
            return Self::with_thinking(tagged.thinking, tagged.answer);
        }
        if reply.reasoning.is_empty()
            && let Some((before, answer)) = reply.text.split_once(LONE_CLOSING_TAG)
            && could_be_thinking(before)
            && !answer.trim().is_empty()
        {
            return Self::with_thinking(before, answer);
        }
        Self {
            presumed_thinking: None,
            answer: &reply.text,
        }
    }

    fn with_thinking(thinking: &'a str, answer: &'a str) -> Self {
        Self {
            presumed_thinking: Some(thinking),
            answer: answer.trim_start(),
        }
    }
}

fn could_be_thinking(before_tag: &str) -> bool {
    let is_in_code_block = before_tag.matches("```").count() % 2 == 1;
    !is_in_code_block && !before_tag.contains("think>")
}
