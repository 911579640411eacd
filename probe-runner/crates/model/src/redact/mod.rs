//! This is the one place where secrets are taken out of text.

mod escapes;
pub mod find;
mod redactor;

pub use self::redactor::Redactor;

#[cfg(test)]
mod tests;
