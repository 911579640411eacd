//! Our identifiers sort by time, and are safe in a file name, a header and a shell word.

use std::hash::{BuildHasher, RandomState};

use model::time::Millis;

/// It leaves out the letters that are mistaken for digits.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const BITS_PER_LETTER: u32 = 5;
const LETTERS: u32 = 18;
/// These follow the time in milliseconds, which takes the other half.
const RANDOM_BITS: u32 = 45;

const FNV_OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x100_0000_01b3;

pub fn new() -> String {
    from_parts(jiff::Timestamp::now().as_millisecond(), entropy())
}

/// Gives the same id whenever it is given the same time and text.
pub fn of(at: Millis, text: &str) -> String {
    // The hash's low bits are the ones that depend on the end of the text.
    from_parts(at, stable_hash(text).reverse_bits())
}

fn from_parts(at: Millis, bits: u64) -> String {
    let time = u128::from(at.cast_unsigned());
    let value = (time << RANDOM_BITS) | u128::from(bits >> (u64::BITS - RANDOM_BITS));
    (0..LETTERS)
        .rev()
        .map(|place| letter_at(value, place))
        .collect()
}

fn letter_at(value: u128, place: u32) -> char {
    let shifted = (value >> (BITS_PER_LETTER * place)) as usize;
    char::from(ALPHABET[shifted % ALPHABET.len()])
}

/// Gives random bits that the operating system seeded, so that processes started in the same instant differ.
pub fn entropy() -> u64 {
    RandomState::new().hash_one(())
}

/// This is FNV-1a, which unlike the standard hasher is the same in every build.
pub fn stable_hash(text: &str) -> u64 {
    let mut hash = FNV_OFFSET_BASIS;
    for byte in text.bytes() {
        hash ^= u64::from(byte);
        hash = hash.wrapping_mul(FNV_PRIME);
    }
    hash
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stable_hash_is_that_of_the_published_test_vector() {
        assert_eq!(stable_hash("foobar"), 0x8594_4171_f739_67e8);
    }
}
