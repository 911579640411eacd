//! The guard stands between real sockets and simulated providers.

mod alerts;
mod breakers;
mod faithfulness;
mod faults;
mod job;
mod keys;
mod lifetime;
mod limits;
#[cfg(target_os = "linux")]
mod linux;
mod live;
mod odd_streams;
mod policy;
mod pooling;
mod records;
mod rig;
mod set_up;
