//! `hermes heal` records, tells and re-runs with nobody at the keyboard.

mod evening;
mod incidents;
mod leaving;
mod recording;
mod repeating;
