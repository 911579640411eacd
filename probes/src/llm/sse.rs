//! Splits server-sent events out of a byte stream, however it is chunked.

/// Comments, which is what keep-alives are, and fields other than `event`, `data` and `error` are dropped.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Event {
    pub name: Vec<u8>,
    pub data: Vec<u8>,
}

#[derive(Default)]
pub struct Parser {
    line: Vec<u8>,
    after_carriage_return: bool,
    event: Event,
}

impl Parser {
    pub fn feed(&mut self, mut bytes: &[u8], events: &mut Vec<Event>) {
        while let Some(&first) = bytes.first() {
            if std::mem::take(&mut self.after_carriage_return) && first == b'\n' {
                bytes = &bytes[1..];
                continue;
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) else {
                return self.line.extend_from_slice(bytes);
            };
            self.line.extend_from_slice(&bytes[..end]);
            self.after_carriage_return = bytes[end] == b'\r';
            self.end_line(events);
            bytes = &bytes[end + 1..];
        }
    }

    /// Gives up a last event that no blank line followed.
    pub fn finish(&mut self, events: &mut Vec<Event>) {
        self.end_line(events);
        self.end_line(events);
    }

    /// The bytes held for an unfinished event.
    pub fn pending(&self) -> usize {
        self.line.len() + self.event.data.len()
    }

    fn end_line(&mut self, events: &mut Vec<Event>) {
        let line = self
            .line
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&self.line);
        if line.is_empty() {
            events.extend(
                Some(std::mem::take(&mut self.event)).filter(|event| !event.data.is_empty()),
            );
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.event.name = name.trim_ascii().to_vec();
        } else if let Some(error) = line.strip_prefix(b"error:") {
            // llama.cpp has reported errors in a field of its own.
            events.push(Event {
                name: b"error".to_vec(),
                data: error.trim_ascii().to_vec(),
            });
        } else if let Some(data) = line
            .strip_prefix(b"data:")
            .or(line.starts_with(b"{").then_some(line))
        {
            // A bare JSON line is how some gateways report an error in the middle of a stream.
            if !self.event.data.is_empty() {
                self.event.data.push(b'\n');
            }
            self.event
                .data
                .extend_from_slice(data.strip_prefix(b" ").unwrap_or(data));
        }
        self.line.clear();
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn parse(bytes: &[u8], cuts: &[usize]) -> Vec<Event> {
        let (mut parser, mut events, mut rest) = (Parser::default(), Vec::new(), bytes);
        for cut in cuts.iter().cycle() {
            let (chunk, later) = rest.split_at(rest.len().min(*cut));
            parser.feed(chunk, &mut events);
            rest = later;
            if rest.is_empty() {
                break;
            }
        }
        parser.finish(&mut events);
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
            for (name, lines, keep_alive) in &sent {
                text += &format!("event:{space}{name}{newline}");
                text += &if *keep_alive { format!(": keep-alive{newline}id: 1{newline}") } else { String::new() };
                lines.iter().for_each(|line| text += &format!("data:{space}{line}{newline}"));
                text += newline;
            }
            let expected = sent.iter().map(|(name, lines, _)| Event { name: name.clone().into(), data: lines.join("\n").into() });
            prop_assert_eq!(parse(text.as_bytes(), &cuts), expected.collect::<Vec<_>>());
        }

        #[test]
        fn any_bytes_parse_the_same_in_any_chunks(text in "(data:|event:|error:|\r|\n|:| |x|\\{){0,60}", cuts in vec(1..9usize, 1..5)) {
            prop_assert_eq!(parse(text.as_bytes(), &cuts), parse(text.as_bytes(), &[usize::MAX]));
        }
    }
}
