//! The provider `main` behaves as each request's model is named, and `spare` is healthy.

use serde_json::{Value, json};
use simulator::{Reply, Request, Simulator};

use crate::support::{Answer, Guard, Sandbox, serve, serve_by_model};

pub const MAIN_KEY: &str = "sk-main-0123456789abcdef";
pub const SPARE_KEY: &str = "sk-spare-fedcba9876543210";
pub const KEY_HEADER: &str = "authorization: Bearer sk-main-0123456789abcdef";
pub const PROMPT: &str = "a confidential question";
pub const ANSWER: &str = "This is a simulated answer.";
pub const CHAT: &str = "/main/chat/completions";
pub const QUICK: &str = "guard = { first_output = '1s', next_output = '1s', backoff = ['10ms'] }";

pub struct Providers {
    pub main: Simulator,
    pub spare: Simulator,
}

pub struct Rig {
    pub guard: Guard,
    pub main: Simulator,
    pub spare: Simulator,
}

impl Providers {
    pub fn by_model() -> Self {
        Self::scripted(simulator::by_model)
    }

    pub fn scripted(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self {
            main: serve(script),
            spare: serve_by_model(),
        }
    }

    /// `main` falls back to `spare`, and `alone` is the same provider with no fallback. `more` has dotted keys.
    pub fn configuration(&self, more: &str) -> String {
        let main = self.main.base_url();
        let spare = self.spare.base_url();
        format!(
            "providers.main.base_url = '{main}'
             providers.main.api_key_env = 'MAIN_KEY'
             providers.main.fallback = ['spare']
             providers.alone = {{ base_url = '{main}', api_key_env = 'MAIN_KEY' }}
             providers.spare.base_url = '{spare}'
             providers.spare.model = 'spare-model'
             providers.spare.api_key_env = 'SPARE_KEY'
             {more}"
        )
    }

    pub fn sandbox(&self, more: &str) -> Sandbox {
        with_keys(Sandbox::with_config(&self.configuration(more)))
    }

    pub fn guarded(self, more: &str) -> Rig {
        let sandbox = self.sandbox(more);
        self.guarded_in(sandbox)
    }

    pub fn guarded_in(self, sandbox: Sandbox) -> Rig {
        Rig {
            guard: Guard::start(sandbox),
            main: self.main,
            spare: self.spare,
        }
    }
}

pub fn with_keys(mut sandbox: Sandbox) -> Sandbox {
    sandbox.set("MAIN_KEY", MAIN_KEY);
    sandbox.set("SPARE_KEY", SPARE_KEY);
    sandbox
}

impl Rig {
    pub fn quick() -> Self {
        Providers::by_model().guarded(QUICK)
    }

    pub fn ask(&self, provider: &str, body: &Value) -> Answer {
        self.guard.post(
            &format!("/{provider}/chat/completions"),
            &[KEY_HEADER],
            body,
        )
    }

    /// Counts the requests that `main` and `spare` have had.
    pub fn counts(&self) -> [usize; 2] {
        [self.main.requests().len(), self.spare.requests().len()]
    }
}

pub fn question(model: &str) -> Value {
    json!({ "model": model, "messages": [{ "role": "user", "content": PROMPT }] })
}

pub fn streamed(model: &str) -> Value {
    let mut body = question(model);
    body["stream"] = json!(true);
    body
}

/// The model `large-hangs` answers nothing of this size.
pub fn large(model: &str) -> Value {
    let mut body = question(model);
    body["messages"][0]["content"] = json!("long ".repeat(4000));
    body
}
