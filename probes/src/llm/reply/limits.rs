//! A reply is read only while it has a sane size and shape.

use model::finding::Failure;
use model::reason::Reason;

/// This holds for one event, one whole reply, or the text gathered from a stream.
pub const LARGEST_REPLY: usize = 4 << 20;
/// This holds for a stream with its framing, which is many times the size of its text.
pub const LARGEST_STREAM: usize = 64 << 20;
pub const LARGEST_ERROR: usize = 64 << 10;

pub fn check_size(size: usize, limit: usize) -> Result<(), Failure> {
    if size > limit {
        let summary = format!("the reply is larger than the limit of {} MiB", limit >> 20);
        return Err(Failure::new(Reason::Protocol, summary));
    }
    Ok(())
}

pub fn not_a_reply(bytes: &[u8]) -> Failure {
    let sample = String::from_utf8_lossy(&bytes[..bytes.len().min(LARGEST_ERROR)]);
    let summary = format!("HTTP 200, but not a model's reply: {sample}");
    Failure::new(Reason::Protocol, summary)
}
