//! This splits server-sent events out of a byte stream, however it is chunked.

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const LINE_STARTS: [&[u8]; 6] = [b":", b"data:", b"event:", b"id:", b"retry:", b"error:"];

/// Says whether a body that opens with these bytes, however few, could be a stream of events.
pub fn could_open_stream(opening: &[u8]) -> bool {
    LINE_STARTS
        .iter()
        .any(|start| opening.starts_with(start) || start.starts_with(opening))
}

/// Counts the bytes up to the last blank line, after which an event of another's can safely follow.
pub fn length_of_whole_events(bytes: &[u8]) -> usize {
    let end_after = |blank_line: &[u8]| {
        memchr::memmem::rfind(bytes, blank_line).map_or(0, |start| start + blank_line.len())
    };
    end_after(b"\n\n").max(end_after(b"\n\r\n"))
}

/// Comments, which is what keep-alives are, and fields other than `event`, `data` and `error` are dropped.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Event {
    pub name: Vec<u8>,
    pub data: Vec<u8>,
}

impl Event {
    fn add_data_line(&mut self, line: &[u8]) {
        if !self.data.is_empty() {
            self.data.push(b'\n');
        }
        self.data.extend_from_slice(line);
    }
}

#[derive(Default)]
pub struct Parser {
    line: Vec<u8>,
    is_after_carriage_return: bool,
    event: Event,
}

impl Parser {
    /// Returns the events that these bytes complete.
    pub fn feed(&mut self, mut bytes: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        while !bytes.is_empty() {
            if self.is_after_carriage_return {
                // A line feed belongs to the carriage return before it, even one in an earlier chunk.
                self.is_after_carriage_return = false;
                bytes = bytes.strip_prefix(b"\n").unwrap_or(bytes);
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) else {
                self.line.extend_from_slice(bytes);
                break;
            };
            self.line.extend_from_slice(&bytes[..end]);
            self.is_after_carriage_return = bytes[end] == b'\r';
            self.end_line(&mut events);
            bytes = &bytes[end + 1..];
        }
        events
    }

    /// Gives up a last event that no blank line followed.
    pub fn finish(&mut self) -> Vec<Event> {
        let mut events = Vec::new();
        self.end_line(&mut events);
        self.end_event(&mut events);
        events
    }

    /// Counts the bytes held for an unfinished event.
    pub fn pending(&self) -> usize {
        self.line.len() + self.event.data.len()
    }

    fn end_line(&mut self, events: &mut Vec<Event>) {
        let line = self
            .line
            .strip_prefix(BYTE_ORDER_MARK)
            .unwrap_or(&self.line);
        if line.is_empty() {
            self.end_event(events);
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.event.name = name.trim_ascii().to_vec();
        } else if let Some(error) = line.strip_prefix(b"error:") {
            // llama.cpp has reported errors in a field of its own.
            events.push(Event {
                name: b"error".to_vec(),
                data: error.trim_ascii().to_vec(),
            });
        } else if let Some(data) = line.strip_prefix(b"data:") {
            let data = data.strip_prefix(b" ").unwrap_or(data);
            self.event.add_data_line(data);
        } else if line.starts_with(b"{") {
            // A bare JSON line is how some gateways report an error in the middle of a stream.
            self.event.add_data_line(line);
        }
        self.line.clear();
    }

    fn end_event(&mut self, events: &mut Vec<Event>) {
        let event = std::mem::take(&mut self.event);
        if !event.data.is_empty() {
            events.push(event);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn parse(mut bytes: &[u8], chunk_sizes: &[usize]) -> Vec<Event> {
        let mut parser = Parser::default();
        let mut events = Vec::new();
        for size in chunk_sizes.iter().cycle() {
            let (chunk, later) = bytes.split_at(bytes.len().min(*size));
            events.extend(parser.feed(chunk));
            bytes = later;
            if bytes.is_empty() {
                break;
            }
        }
        events.extend(parser.finish());
        events
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(256))]

        #[test]
        fn framing_and_chunking_do_not_change_events(
            sent in vec(("[a-z]{0,6}", vec("[!-~é汉][ -~é汉]{0,20}", 1..3), any::<bool>()), 0..6),
            newline in prop::sample::select(vec!["\n", "\r\n", "\r"]),
            space in prop::sample::select(vec!["", " "]),
            mark in prop::sample::select(vec!["", "\u{feff}"]),
            cuts in vec(1..40usize, 1..5),
        ) {
            let mut text = mark.to_owned();
            let mut expected = Vec::new();
            for (name, data, has_keep_alive) in sent {
                let mut lines = vec![format!("event:{space}{name}")];
                if has_keep_alive {
                    lines.push(": keep-alive".to_owned());
                    lines.push("id: 1".to_owned());
                }
                for line in &data {
                    lines.push(format!("data:{space}{line}"));
                }
                text += &lines.join(newline);
                text += &newline.repeat(2);
                expected.push(Event { name: name.into(), data: data.join("\n").into() });
            }
            prop_assert_eq!(parse(text.as_bytes(), &cuts), expected);
        }

        #[test]
        fn any_bytes_parse_the_same_in_any_chunks(
            text in "(data:|event:|error:|\r|\n|:| |x|\\{){0,60}",
            cuts in vec(1..9usize, 1..5),
        ) {
            prop_assert_eq!(parse(text.as_bytes(), &cuts), parse(text.as_bytes(), &[usize::MAX]));
        }
    }
}
