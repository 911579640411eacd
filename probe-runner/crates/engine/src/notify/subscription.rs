//! A subscription says where a channel's ledger is, and what its rules are.

use model::policy::incidents::Rules;
use warden::id;

use crate::config::{Config, NotifySettings};

#[derive(Clone)]
pub struct Subscription {
    pub ledger: String,
    /// An earlier format kept its outages under this.
    pub earlier_topic: String,
    pub rules: Rules,
}

impl Subscription {
    /// A ledger follows its channel's address as written, so that neither reordering nor a new key repeats an alert.
    pub fn of_channel(config: &Config, index: usize) -> Self {
        let settings = &config.notify[index];
        let path = config.identity().unwrap_or_default();
        let address = address_of(settings);
        let rules = settings.rules();
        let after = rules.after.map_or(2, u16::from);
        let rank = rank_at_address(config, index);
        Self {
            ledger: format!("/{}", hash(&format!("{path}\n{address}\n{rank}"))),
            earlier_topic: format!("outage {}", hash(&format!("{address} {after}"))),
            rules,
        }
    }

    /// Stdout has the rules of the first channel, and hears of every tag.
    pub fn of_stdout(config: &Config) -> Self {
        let rules = config.notify.first().map_or_default(NotifySettings::rules);
        Self {
            ledger: format!("/stdout {}", config.identity().unwrap_or_default()),
            earlier_topic: "outage stdout".to_owned(),
            rules: Rules {
                tags: Vec::new(),
                ..rules
            },
        }
    }
}

/// Channels that share an address are told apart by their tags, and only then by their order.
fn rank_at_address(config: &Config, index: usize) -> usize {
    let address = address_of(&config.notify[index]);
    let order = |index: usize| (config.notify[index].rules().tags, index);
    (0..config.notify.len())
        .filter(|other| {
            address_of(&config.notify[*other]) == address && order(*other) < order(index)
        })
        .count()
}

fn address_of(settings: &NotifySettings) -> String {
    if let (None, Some(command)) = (&settings.webhook, &settings.command) {
        return command.0.join(" ");
    }
    let chat_id = settings.chat_id.as_ref().map(ToString::to_string);
    let parts = [&settings.webhook, &chat_id, &settings.routing_key];
    parts.into_iter().flatten().map(String::as_str).collect()
}

fn hash(text: &str) -> String {
    format!("{:016x}", id::stable_hash(text))
}
