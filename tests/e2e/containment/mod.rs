//! Nothing outlives its deadline, through `run` and `timeout` alike.

mod acts;
mod interruptions;
mod output;
mod portable_tracking;
mod stage;
mod surroundings;
