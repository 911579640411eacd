//! A window holds the latest part of one stream.

/// The two streams take turns. This is one turn, in which a stream wrote while the other was silent.
struct Burst {
    /// The bursts of both streams are numbered together, so that matches can be put in order across them.
    number: u64,
    end: usize,
}

#[derive(Default)]
pub struct Window {
    bytes: Vec<u8>,
    bursts: Vec<Burst>,
}

impl Window {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn push(&mut self, bytes: &[u8], burst: u64) {
        self.bytes.extend_from_slice(bytes);
        let end = self.bytes.len();
        match self.bursts.last_mut() {
            Some(last) if last.number == burst => last.end = end,
            _ => self.bursts.push(Burst { number: burst, end }),
        }
    }

    /// Gives the number of the burst that brought the stream as far as `end`.
    pub fn burst_reaching(&self, end: usize) -> u64 {
        let burst = self.bursts.iter().find(|burst| burst.end >= end);
        burst.map_or(0, |burst| burst.number)
    }

    pub fn drop_first(&mut self, count: usize) {
        self.bytes.drain(..count);
        self.bursts.retain(|burst| burst.end > count);
        for burst in &mut self.bursts {
            burst.end -= count;
        }
    }
}
