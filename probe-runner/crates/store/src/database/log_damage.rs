//! This module finds damage in SQLite's write-ahead log, which SQLite takes for the log's end
//! without a word. A store of format 1 has the only copy of its latest runs there.
//!
//! The layout is described at <https://sqlite.org/fileformat2.html#walformat>.

use std::ops::Range;

const HEADER: usize = 32;
/// The lowest bit of this byte, which ends the magic number, gives the checksums' byte order.
const HEADER_BYTE_ORDER: usize = 3;
const HEADER_PAGE_SIZE: Range<usize> = 8..12;
const HEADER_SALT: Range<usize> = 16..24;
const HEADER_CHECKSUM: Range<usize> = 24..32;

const FRAME_HEADER: usize = 24;
/// This is zero in every frame but the last of a transaction.
const FRAME_COMMIT: Range<usize> = 4..8;
const FRAME_SALT: Range<usize> = 8..16;
const FRAME_CHECKSUM: Range<usize> = 16..24;

/// Says whether a finished transaction lies at or beyond a wrong checksum. A torn end is no damage.
pub fn has_lost_commits(log: &[u8]) -> bool {
    if log.len() <= HEADER {
        return false;
    }
    let (header, frames) = log.split_at(HEADER);
    let mut checksum = Checksum::for_header(header);
    checksum.add(&header[..HEADER_CHECKSUM.start]);
    if !checksum.equals(&header[HEADER_CHECKSUM]) {
        return true;
    }
    let mut is_broken = false;
    for frame in frames.chunks_exact(FRAME_HEADER + page_size(header)) {
        checksum.add(&frame[..FRAME_SALT.start]);
        checksum.add(&frame[FRAME_HEADER..]);
        // A frame with other salt is left from before the last checkpoint.
        let is_current = frame[FRAME_SALT] == header[HEADER_SALT];
        let is_sound = checksum.equals(&frame[FRAME_CHECKSUM]);
        is_broken |= !is_current || !is_sound;
        let is_commit = frame[FRAME_COMMIT] != [0; 4];
        if is_broken && is_commit && (is_current || is_sound) {
            return true;
        }
    }
    false
}

fn page_size(header: &[u8]) -> usize {
    let bytes = header[HEADER_PAGE_SIZE].try_into();
    u32::from_be_bytes(bytes.expect("the field has four bytes")) as usize
}

struct Checksum {
    sums: [u32; 2],
    read_word: fn([u8; 4]) -> u32,
}

impl Checksum {
    fn for_header(header: &[u8]) -> Self {
        let is_big_endian = header[HEADER_BYTE_ORDER] & 1 == 1;
        let read_word = if is_big_endian {
            u32::from_be_bytes
        } else {
            u32::from_le_bytes
        };
        Self {
            sums: [0; 2],
            read_word,
        }
    }

    fn add(&mut self, bytes: &[u8]) {
        let (words, _) = bytes.as_chunks();
        for (index, word) in words.iter().enumerate() {
            let both = self.sums[0].wrapping_add(self.sums[1]);
            self.sums[index % 2] = both.wrapping_add((self.read_word)(*word));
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
    /// Damage to the last frame cannot be told from a torn end.
    const PLACES: Range<usize> = 0..LOG.len() - 5000;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]

        #[test]
        fn a_torn_end_is_no_damage(place in PLACES) {
            prop_assert!(!has_lost_commits(&LOG[..place]));
        }

        #[test]
        fn a_changed_byte_is_damage(place in PLACES, change in 1..=255u8) {
            let mut damaged = LOG.to_vec();
            damaged[place] ^= change;
            prop_assert!(has_lost_commits(&damaged));
        }
    }
}
