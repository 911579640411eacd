//! The demo's last scene has one client call a stalled provider twice: directly, and then through the guard.

use engine::config::Config;
use engine::context::Context;
use engine::session::Session;
use engine::workflows::demo::{Scene, Stage};
use model::reason::Reason;
use model::values::ListenAddress;

use crate::error::Error;
use crate::routes::{Routes, Served};
use crate::server::{self, Listener, Server};

const SCENES: [Scene; 2] = [
    Scene {
        story: "A job's own call gets only keep-alives, so no timeout between reads would ever end it.",
        probe: "client-direct",
        ending: Reason::Deadline,
    },
    Scene {
        story: "The same call goes through `probe-runner guard`, which sees the stall and asks the fallback.",
        probe: "client-guarded",
        ending: Reason::Ok,
    },
];

const CONFIGURATION: &str = r#"
guard.first_output = "500ms"
providers.stalled = { base_url = "BASE_URL", fallback = ["spare"] }
providers.spare = { base_url = "BASE_URL", model = "healthy" }
probes.client-direct = { CLIENT, url = "BASE_URL/chat/completions" }
probes.client-guarded = { CLIENT, url = "GUARD_URL/stalled/chat/completions" }
"#;
const CLIENT: &str = r#"kind = "http", method = "POST", timeout = "2s", retries = 0, expect.matches = "simulated answer", body = '{"model": "drip", "stream": true}'"#;

/// `base_url` is the simulated provider's.
pub async fn play<S>(
    context: &Context,
    session: &Session<'_>,
    base_url: &str,
    stage: &mut S,
) -> Result<(), S::Error>
where
    S: Stage<Error: From<Error>>,
{
    let listener = Listener::bind(ListenAddress::ANY_FREE_PORT)?;
    let text = CONFIGURATION
        .replace("CLIENT", CLIENT)
        .replace("BASE_URL", base_url)
        .replace("GUARD_URL", &listener.base_url());
    let config = Config::parse(&text, "/demo.toml".into());
    let routes = Routes::load(context, &config, Served::Only("stalled"), listener.address)
        .map_err(Error::from)?;
    let server = Server::new(session, routes, None);
    let play_and_stop = async {
        let played = Scene::play_all(&SCENES, context, &config, session, stage).await;
        server.abort();
        played
    };
    let (serving, played) = tokio::join!(server::serve(&server, listener), play_and_stop);
    serving?;
    played
}
