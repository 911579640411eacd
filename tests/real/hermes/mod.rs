//! The real Hermes Agent is made to fail against the simulator, and is then repaired.

mod agent;
mod evening;
mod guarded;
mod outage;
mod set_up;
