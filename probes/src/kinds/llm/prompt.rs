//! The probe sends prose that no cache has seen, with code words at its start, middle and end.

use std::array;

use fastrand::Rng;
use model::text::parse;

pub const CODE_WORDS: usize = 3;
const BIRDS: [&str; 9] = [
    "PELICAN", "FALCON", "HERON", "SPARROW", "CONDOR", "PUFFIN", "RAVEN", "TOUCAN", "OSPREY",
];
#[rustfmt::skip]
const SENTENCE: [&[&str]; 6] = [
    &["At dawn,", "By noon,", "At dusk,", "Next day,", "In May,", "In June,", "Later on,", "That week,", "At last,", "Soon after,"],
    &["the old cook", "a tall boy", "our guide", "the new clerk", "a young girl", "his aunt", "the night crew", "her son", "the farmer", "an old man"],
    &["took", "left", "found", "sold", "hid", "put", "saw", "kept", "lost", "set down", "held", "got"],
    &["a red box", "two old maps", "the last key", "a bag of rice", "six blue cups", "a jar of oil", "the long rope", "a tin of tea", "ten dry logs", "a small lamp"],
    &["by the mill,", "on the hill,", "at the gate,", "in the barn,", "near the bay,", "by the road,", "at the inn,", "in the yard,", "on the boat,"],
    &["and went home.", "as it got dark.", "but told no one.", "and sat down to eat.", "as the rain fell.", "and rode on.", "for the day was hot.", "as the wind rose."],
];
const QUESTION: &str = "\n\nReply with the three code words in the text above, and nothing else.";

pub struct Prompt {
    pub text: String,
    pub code_words: CodeWords,
}

pub struct CodeWords([String; CODE_WORDS]);

impl Prompt {
    /// The text is `chars` long, unless that is too short to hold the code words and the question.
    pub fn generate(chars: usize, nonce: &str, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let code_words = CodeWords::choose(&mut rng);
        let [first, second, third] = &code_words.0;
        let opening = format!("{seed:016x} {nonce}\nThe first code word is {first}.\n");
        let middle = format!("\nThe second code word is {second}.\n");
        let ending = format!("\nThe third code word is {third}.{QUESTION}");

        let mut text = String::with_capacity(chars + 256);
        text += &opening;
        fill(&mut text, chars / 2, &mut rng);
        text += &middle;
        fill(&mut text, chars.saturating_sub(ending.len()), &mut rng);
        text += &ending;
        Self { text, code_words }
    }
}

impl CodeWords {
    fn choose(rng: &mut Rng) -> Self {
        let mut birds = BIRDS;
        rng.shuffle(&mut birds);
        Self(array::from_fn(|index| {
            format!("{}-{}", birds[index], rng.u32(1000..10_000))
        }))
    }

    /// Counts those that `answer` holds, whatever it did to their case and punctuation.
    pub fn repeated_in(&self, answer: &str) -> usize {
        let answer = parse::letters(answer);
        self.0
            .iter()
            .filter(|word| answer.contains(&parse::letters(word)))
            .count()
    }
}

/// Adds prose until the text has this length.
fn fill(text: &mut String, length: usize, rng: &mut Rng) {
    let length = length.max(text.len());
    while text.len() < length {
        for choices in SENTENCE {
            text.push_str(choices[rng.usize(..choices.len())]);
            text.push(' ');
        }
    }
    text.truncate(length);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]

        #[test]
        fn prompts_have_their_size_and_a_word_in_each_part(chars in 400..50_000usize, seed: u64) {
            let Prompt { text, code_words } = Prompt::generate(chars, "0123456789abcdefgh", seed);
            prop_assert_eq!(text.len(), chars);
            let [first, second, third] = code_words.0.each_ref().map(|word| text.find(word).unwrap());
            prop_assert!(first < 70);
            prop_assert!(second.abs_diff(chars / 2) < 30);
            prop_assert!(third > chars - 90);
            prop_assert_eq!(code_words.repeated_in(&text.to_lowercase().replace('-', " ")), 3);
        }
    }
}
