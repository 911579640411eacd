//! A route is a provider with its fallbacks. All are resolved when the guard starts, so no call waits for a file.

mod hermes_use;
mod limits;
mod link;
mod loading;
mod route;
mod shortcoming;

pub use self::limits::longest_call;
pub use self::loading::{LoadError, Routes, Served};
pub use self::route::{Fallback, Route, Upstream};
pub use self::shortcoming::Shortcoming;
