//! Finding damage in SQLite's write-ahead log, which SQLite takes for the log's end without a word.
//!
//! A store of format 1 has the only copy of its latest runs there.

const HEADER: usize = 32;
const FRAME_HEADER: usize = 24;

/// Whether a finished transaction lies at or beyond a wrong checksum. A torn end is no damage.
pub fn has_lost_commits(log: &[u8]) -> bool {
    let Some((header, frames)) = log
        .split_at_checked(HEADER)
        .filter(|(_, frames)| !frames.is_empty())
    else {
        return false;
    };
    let mut checksum = Checksum {
        sums: [0; 2],
        is_big_endian: header[3] & 1 == 1,
    };
    checksum.add(&header[..24]);
    if !checksum.equals(&header[24..]) {
        return true;
    }
    let page_size = u32::from_be_bytes([header[8], header[9], header[10], header[11]]) as usize;
    let mut is_broken = false;
    for frame in frames.chunks_exact(FRAME_HEADER + page_size) {
        checksum.add(&frame[..8]);
        checksum.add(&frame[FRAME_HEADER..]);
        // A frame with other salt is left from before the last checkpoint.
        let is_current = frame[8..16] == header[16..24];
        let is_sound = checksum.equals(&frame[16..FRAME_HEADER]);
        is_broken |= !is_current || !is_sound;
        let is_commit = frame[4..8] != [0; 4];
        if is_broken && is_commit && (is_current || is_sound) {
            return true;
        }
    }
    false
}

struct Checksum {
    sums: [u32; 2],
    is_big_endian: bool,
}

impl Checksum {
    fn add(&mut self, bytes: &[u8]) {
        for (index, word) in bytes.as_chunks().0.iter().enumerate() {
            let word = if self.is_big_endian {
                u32::from_be_bytes(*word)
            } else {
                u32::from_le_bytes(*word)
            };
            self.sums[index % 2] = self.sums[0].wrapping_add(self.sums[1]).wrapping_add(word);
        }
    }

    fn equals(&self, stored: &[u8]) -> bool {
        self.sums.map(u32::to_be_bytes).as_flattened() == stored
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const LOG: &[u8] =
        include_bytes!("../../../../../tests/fixtures/format-1/state/history.db-wal");

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]

        #[test]
        fn a_changed_byte_is_damage_and_a_torn_end_is_not(place in 0..LOG.len() - 5000, change in 1..=255u8) {
            prop_assert!(!has_lost_commits(&LOG[..place]));
            let mut damaged = LOG.to_vec();
            damaged[place] ^= change;
            prop_assert!(has_lost_commits(&damaged));
        }
    }
}
