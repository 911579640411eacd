//! macOS keeps a proxy in its settings.

/// These are the proxies in macOS's settings, each as a host and port.
#[derive(Default)]
pub struct SystemProxy {
    pub http: Option<String>,
    pub https: Option<String>,
    pub socks: Option<String>,
    /// These are patterns such as `*.local`, and networks such as `169.254/16`.
    pub exceptions: Vec<String>,
    pub excepts_simple_names: bool,
}
