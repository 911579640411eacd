//! A model may answer by calling tools.

use serde::Serialize;
use serde::de::IgnoredAny;

#[derive(Debug, Default, Serialize)]
pub struct ToolCall {
    /// A stream sends the call's pieces under this number.
    #[serde(skip)]
    pub(super) index: Option<u64>,
    pub(super) id: String,
    pub(super) name: String,
    pub(super) arguments: String,
}

impl ToolCall {
    pub(super) fn new(id: &str, name: &str) -> Self {
        Self {
            id: id.to_owned(),
            name: name.to_owned(),
            ..Self::default()
        }
    }

    pub fn is_whole(&self) -> bool {
        self.arguments.trim().is_empty()
            || serde_json::from_str::<IgnoredAny>(&self.arguments).is_ok()
    }

    /// An empty call has a size too, so that a stream of them reaches the limit.
    pub(super) fn size(&self) -> usize {
        size_of::<Self>() + self.id.len() + self.name.len() + self.arguments.len()
    }
}
