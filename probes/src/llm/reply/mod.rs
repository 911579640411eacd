//! A reply from any wire, streamed or whole, is gathered into one shape that is judged once. Nothing here does I/O.

mod chat;
mod content;
mod event_stream;
mod fields;
mod finish;
mod gathered;
mod limits;
mod messages;
mod reader;
mod responses;
mod tool_call;
mod usage;
mod wire;

pub use self::gathered::Reply;
pub use self::limits::{LARGEST_ERROR, LARGEST_STREAM, check_size};
pub use self::reader::ReplyReader;
pub use self::tool_call::{CallParts, ToolCall};

#[cfg(test)]
mod tests;
pub use self::wire::Piece;
