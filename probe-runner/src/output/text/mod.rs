//! A record is written for a person at 2 a.m.: the verdict, the evidence, the next step.

mod attempt;
mod evidence;
mod facts;
mod record;
mod totals;

pub use self::attempt::attempt_line;
pub use self::record::{result, whole};
pub use self::totals::{count_with, totals};
