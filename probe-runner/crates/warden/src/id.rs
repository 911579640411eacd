//! Identifiers that sort by time and are safe in a file name, a header and a shell word.

use std::hash::{BuildHasher, RandomState};

/// Without the letters that are mistaken for digits.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

pub fn new() -> String {
    let value =
        (jiff::Timestamp::now().as_millisecond() as u128) << 45 | u128::from(entropy() >> 19);
    (0..18)
        .rev()
        .map(|digit| char::from(ALPHABET[(value >> (5 * digit)) as usize & 31]))
        .collect()
}

/// Random bits seeded by the operating system, so that processes started in the same instant differ.
pub fn entropy() -> u64 {
    RandomState::new().hash_one(())
}

/// FNV-1a, which unlike the standard hasher is the same in every build.
pub fn stable_hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}
