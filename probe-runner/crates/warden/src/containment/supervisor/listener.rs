//! A caller follows a running task through a listener.

use model::expect::Stream;

/// It hears what happens to a task as it happens. Each method runs on the event loop, and so must not block.
pub trait Listener {
    /// A warden has the task, so other work no longer delays its start.
    fn handed_over(&mut self) {}

    /// The task's leader was sent this signal.
    fn signal_sent(&mut self, _signal: i32) {}

    /// A probe wrote this. A job's output goes to our own caller instead.
    fn output(&mut self, _stream: Stream, _bytes: &[u8]) {}

    /// A probe wrote this to the socket that is its stdin. [`JsonLines`](crate::JsonLines) splits it into messages.
    fn reply(&mut self, _bytes: &[u8]) {}
}
