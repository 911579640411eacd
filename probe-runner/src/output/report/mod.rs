//! The report is one HTML page that needs no network and no script. Its size is bounded however long the history is.

mod breakers;
mod evidence;
mod first_tokens;
mod guard;
mod hour_map;
mod incidents;
mod job_costs;
mod page;
mod parts;
mod present;
mod timelines;

pub use self::page::render;
