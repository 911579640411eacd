//! An evening is a Hermes home with a channel, whose scheduler the test plays.

use std::cell::Cell;

use serde_json::{Value, json};
use simulator::{Reply, Simulator, wire};

use crate::hermes::home::Execution::Failed;
use crate::hermes::home::{Execution, HUNG, Hermes, JOBS, stamp};
use crate::support::{Finished, Switch, serve, text};

/// The size keeps the probes quick.
pub const HEAL: &str = "hermes heal --yes --size 2000";

pub struct Evening {
    pub hermes: Hermes,
    /// Until then the model `main-model` gets 503.
    pub healed: Switch,
    receiver: Simulator,
    heard: Cell<usize>,
}

impl Evening {
    pub fn new() -> Self {
        let healed = Switch::default();
        let switch = healed.clone();
        let server = serve(move |request| match text(&request.json["model"]) {
            "main-model" if switch.is_on() => wire::healthy(request),
            "main-model" => Reply::json(503, json!({})),
            _ => simulator::by_model(request),
        });
        let evening = Self {
            hermes: Hermes::served_by(server),
            healed,
            receiver: serve(|_| Reply::whole(200, &[], "")),
            heard: Cell::new(0),
        };
        evening.configure("");
        evening
    }

    /// Each of these jobs has hung before any model answered.
    pub fn after_a_wave(names: &[&str]) -> Self {
        let evening = Self::new();
        for name in names {
            evening.hermes.job(name).ran_logging(20, Failed(HUNG), &[]);
        }
        evening
    }

    pub fn configure(&self, tables: &str) {
        self.hermes.sandbox.configure(&format!(
            "{tables}\n[[notify]]\nwebhook = '{}'",
            self.receiver.base_url()
        ));
    }

    pub fn run(&self, line: &str) -> Finished {
        self.hermes.sandbox.run(line)
    }

    pub fn heal(&self) -> Finished {
        self.run(HEAL)
    }

    /// Runs each job that is due, as Hermes's scheduler would, and names them.
    pub fn run_due_jobs(&self, execution: Execution) -> Vec<String> {
        let names = self.hermes.due_jobs();
        for name in &names {
            self.change_job(name, "next_run_at", json!(stamp(-600)));
            self.hermes.job_named(name).ran_just_now(execution);
        }
        names
    }

    pub fn change_job(&self, name: &str, field: &str, value: Value) {
        let mut jobs = self.hermes.jobs();
        let job = jobs
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .find(|job| job["name"] == name);
        job.unwrap()[field] = value;
        self.hermes
            .sandbox
            .write(JOBS, json!({"jobs": jobs}).to_string());
    }

    pub fn probes_sent(&self) -> usize {
        self.hermes
            .server
            .requests()
            .iter()
            .filter(|request| request.body.len() > 2000)
            .count()
    }

    /// Checks that one message has come since the last check, and that it has each of these parts.
    #[track_caller]
    pub fn told(&self, parts: &[&str]) {
        let messages = self.new_messages();
        assert_eq!(messages.len(), 1, "{messages:#?}");
        for part in parts {
            assert!(messages[0].contains(part), "no {part:?} in {}", messages[0]);
        }
    }

    #[track_caller]
    pub fn told_nothing(&self) {
        assert_eq!(self.new_messages(), [""; 0]);
    }

    pub fn skip_messages(&self) {
        self.new_messages();
    }

    fn new_messages(&self) -> Vec<String> {
        let requests = self.receiver.requests();
        let new = &requests[self.heard.replace(requests.len())..];
        new.iter()
            .map(|request| text(&request.json["text"]).to_owned())
            .collect()
    }
}
