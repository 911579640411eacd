//! A model may answer by calling tools, and a stream sends each call in pieces.

use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::fields::text;

#[derive(Debug, Default, Serialize)]
pub struct ToolCall {
    /// A stream sends the call's pieces under this number.
    #[serde(skip)]
    pub(super) index: Option<u64>,
    pub(super) id: String,
    pub(super) name: String,
    pub(super) arguments: String,
}

/// These are the parts of a call on the Chat wire, or of one piece of a call. A part that is missing is empty.
#[derive(Clone, Copy)]
pub struct CallParts<'a> {
    pub(super) index: Option<u64>,
    pub(super) id: &'a str,
    pub(super) name: &'a str,
    pub(super) arguments: &'a str,
    /// A call of a type that we do not know has neither a function nor a custom tool.
    has_tool: bool,
}

impl ToolCall {
    pub(super) fn new(id: &str, name: &str) -> Self {
        Self {
            id: id.to_owned(),
            name: name.to_owned(),
            ..Self::default()
        }
    }

    pub(super) fn parts(&self) -> CallParts<'_> {
        CallParts {
            index: self.index,
            id: &self.id,
            name: &self.name,
            arguments: &self.arguments,
            has_tool: true,
        }
    }

    /// A tool may take no arguments.
    pub(crate) fn is_whole(&self) -> bool {
        self.arguments.trim().is_empty() || is_json(&self.arguments)
    }

    /// A tool may take plain text, so this is only JSON that begins and does not end.
    pub(super) fn has_unfinished_arguments(&self) -> bool {
        let parsed = serde_json::from_str::<IgnoredAny>(&self.arguments);
        !self.arguments.trim().is_empty() && parsed.is_err_and(|error| error.is_eof())
    }

    /// An empty call has a size too, so that a stream of them reaches the limit.
    pub(super) fn size(&self) -> usize {
        size_of::<Self>() + self.id.len() + self.name.len() + self.arguments.len()
    }
}

impl<'a> CallParts<'a> {
    pub fn of(call: &'a Value) -> Self {
        let custom = call.get("custom").filter(|custom| custom.is_object());
        let tool = custom.unwrap_or(&call["function"]);
        Self {
            index: call["index"].as_u64(),
            id: text(&call["id"]),
            name: text(&tool["name"]),
            arguments: text(&tool["arguments"]),
            has_tool: tool.is_object(),
        }
    }

    /// Gives the position of the call that this piece continues, unless it starts another.
    pub fn continued_call(
        self,
        calls: impl DoubleEndedIterator<Item = Self> + ExactSizeIterator,
    ) -> Option<usize> {
        let (position, call) = calls
            .enumerate()
            .rfind(|(_, call)| self.index.is_none() || call.index == self.index)?;
        (!self.starts_call_after(call)).then_some(position)
    }

    /// Some servers give all their calls one index or none, and others repeat a call's name in each piece.
    fn starts_call_after(self, call: Self) -> bool {
        let has_another_id = !self.id.is_empty() && !call.id.is_empty() && self.id != call.id;
        if self.name.is_empty() {
            return has_another_id && !self.has_tool;
        }
        let has_another_name = !call.name.is_empty() && self.name != call.name;
        // Under an index, even a name may come in pieces.
        if has_another_id || (has_another_name && self.index.is_none()) {
            return true;
        }
        let could_open_call = if self.arguments.is_empty() {
            self.name != call.name
        } else {
            self.arguments.trim_start().starts_with('{')
        };
        // Looking for the braces first spares nearly every piece the parsing of all before it.
        could_open_call && call.arguments.trim_end().ends_with('}') && is_json(call.arguments)
    }
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}
