//! `run large-context` is the main job: it finds out whether a provider handles a large request.

mod evidence;
mod failures;
mod keys;
mod providers;
mod request;
