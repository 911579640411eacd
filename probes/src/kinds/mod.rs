//! Each kind of probe is one module here, and one line in [`KINDS`].

pub mod command;
pub mod docker_exec;
pub mod heartbeat;
pub mod hermes_cron;
pub mod http;
pub mod llm;
pub mod wechat_ban;

use crate::kind::KindEntry;

/// Errors and the schema list the kinds in this order.
pub static KINDS: &[KindEntry] = &[
    KindEntry::of::<llm::Llm>(),
    KindEntry::of::<command::Command>(),
    KindEntry::of::<docker_exec::DockerExec>(),
    KindEntry::of::<wechat_ban::WechatBan>(),
    KindEntry::of::<http::Http>(),
    KindEntry::of::<heartbeat::Heartbeat>(),
    KindEntry::of::<hermes_cron::HermesCron>(),
];

pub fn by_name(name: &str) -> Option<&'static KindEntry> {
    KINDS.iter().find(|kind| kind.name() == name)
}

/// These probes exist with no configuration.
pub fn built_in_probes() -> impl Iterator<Item = &'static str> {
    KINDS.iter().filter_map(|kind| kind.built_in_probe)
}

pub fn of_built_in_probe(name: &str) -> Option<&'static KindEntry> {
    KINDS.iter().find(|kind| kind.built_in_probe == Some(name))
}
