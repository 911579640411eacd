//! These start simulated servers, and point probes at them.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use simulator::{Reply, Request, Simulator};

/// Nothing listens on this address, since only root could.
pub const CLOSED_URL: &str = "http://127.0.0.1:1/v1";

pub fn serve(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Simulator {
    Simulator::bind(0, None, script).unwrap()
}

/// Starts a provider that behaves as the requested model is named, such as `hang` or `http-429`.
pub fn serve_by_model() -> Simulator {
    serve(simulator::by_model)
}

/// Gives the server's URL with no path.
pub fn origin(server: &Simulator) -> String {
    format!("http://127.0.0.1:{}", server.port())
}

/// Gives the command line that probes this model once, with no retry.
pub fn llm_probe(server: &Simulator, model: &str) -> String {
    let url = server.base_url();
    format!("run large-context --base-url {url} --model {model} --retries 0")
}

/// Configures the providers `p0`, `p1` and so on, one for each model. Each falls back to the ones
/// after it.
pub fn provider_chain(server: &Simulator, models: &[&str]) -> String {
    let url = server.base_url();
    let names: Vec<_> = (0..models.len()).map(|index| format!("p{index}")).collect();
    let mut configuration = String::new();
    for (index, model) in models.iter().enumerate() {
        let fallback = &names[index + 1..];
        let keys = format!("base_url = '{url}', model = '{model}', fallback = {fallback:?}");
        writeln!(configuration, "providers.{} = {{ {keys} }}", names[index]).unwrap();
    }
    configuration
}

/// A test turns this on to change what its server's script does. Clones share one state.
#[derive(Clone, Default)]
pub struct Switch(Arc<AtomicBool>);

impl Switch {
    pub fn turn_on(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_on(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
