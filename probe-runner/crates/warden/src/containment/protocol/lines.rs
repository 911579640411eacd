//! Each message is one line of JSON.

use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn json_line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("messages are plain data");
    line.push(b'\n');
    line
}

/// It gathers bytes, and gives back each whole line as a message.
#[derive(Default)]
pub struct JsonLines {
    bytes: Vec<u8>,
    /// This many bytes are known to hold no line's end, so that a long line is searched only once.
    searched: usize,
}

impl JsonLines {
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Gives the next message, and skips any line that is not one.
    pub fn pop<T: DeserializeOwned>(&mut self) -> Option<T> {
        loop {
            let end = self.find_end_of_line()?;
            let parsed = serde_json::from_slice(&self.bytes[..end]);
            self.bytes.drain(..=end);
            self.searched = 0;
            if let Ok(message) = parsed {
                return Some(message);
            }
        }
    }

    fn find_end_of_line(&mut self) -> Option<usize> {
        let unsearched = &self.bytes[self.searched..];
        let Some(offset) = unsearched.iter().position(|byte| *byte == b'\n') else {
            self.searched = self.bytes.len();
            return None;
        };
        Some(self.searched + offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_waits_for_the_end_of_its_line() {
        let mut lines = JsonLines::default();
        lines.push(b"12");
        assert_eq!(lines.pop::<u32>(), None);
        lines.push(b"3\n4\n");
        assert_eq!(lines.pop(), Some(123));
        assert_eq!(lines.pop(), Some(4));
    }

    #[test]
    fn a_line_that_is_no_message_is_skipped() {
        let mut lines = JsonLines::default();
        lines.push(b"noise\n");
        lines.push(&json_line(&7));
        assert_eq!(lines.pop(), Some(7));
    }
}
