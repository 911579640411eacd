//! Where nobody has said which values are secrets, they are found by their names and by their place in an address.

mod addresses;
mod assignments;
mod names;
mod parts;
mod shapes;
mod text;

pub use self::addresses::parts_of_address;
pub use self::names::{is_harmless, is_secret};
pub use self::shapes::in_output;
pub use self::text::{in_command, in_json, in_text, in_value};

#[cfg(test)]
mod tests;
