//! A warden is made by fork while that is safe, since that is faster, and by exec otherwise.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::containment::warden_process::{CallersDescriptors, JOB_WARDEN_ROLE, WARDEN_ROLE, serve};
use crate::sys::{self, Launch, Pid, Placement, Redirection, SingleThread};

/// This is a warden that has no task. Dropping it closes its socket, which ends it.
pub struct IdleWarden {
    pub pid: Pid,
    socket: Socket,
}

enum Socket {
    /// It may have been made before the runtime existed.
    Unregistered(UnixStream),
    Registered(tokio::net::UnixStream),
}

/// This is a warden that is about to get a task, or has one.
pub struct BusyWarden {
    pub pid: Pid,
    pub socket: tokio::net::UnixStream,
}

impl IdleWarden {
    pub fn fork(single_thread: &SingleThread, descriptors: CallersDescriptors) -> io::Result<Self> {
        let (pid, socket) = single_thread.fork_helper(|helper, socket| {
            // If it fails, the supervisor finds the socket closed.
            let _ = serve(&helper, socket, descriptors);
        })?;
        Ok(Self::new(pid, socket))
    }

    pub fn exec() -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let child = Command::new(sys::own_executable()?)
            .arg0("probe-runner")
            .arg(WARDEN_ROLE)
            .process_group(0)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self::new(Pid::from_raw(child.id().cast_signed()), ours))
    }

    /// Makes a warden that inherits the caller's descriptors and ignored signals, as a forked one would.
    pub fn exec_for_job() -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        // The number of a descriptor of ours is none of the caller's. Not every system can redirect one to itself.
        let copy = theirs.try_clone()?;
        let socket = Redirection {
            number: theirs.as_raw_fd(),
            descriptor: copy.as_fd(),
        };
        let mut launch = Launch::of_helper(JOB_WARDEN_ROLE)?;
        launch.arguments.push(socket.number.to_string().into());
        launch.placement = Placement::Group;
        let pid = launch.spawn_here(&[socket], None)?;
        Ok(Self::new(pid, ours))
    }

    /// This must be called inside the runtime.
    pub fn into_busy(self) -> io::Result<BusyWarden> {
        let socket = match self.socket {
            Socket::Registered(socket) => socket,
            Socket::Unregistered(socket) => {
                socket.set_nonblocking(true)?;
                tokio::net::UnixStream::from_std(socket)?
            }
        };
        Ok(BusyWarden {
            pid: self.pid,
            socket,
        })
    }

    fn new(pid: Pid, socket: UnixStream) -> Self {
        let socket = Socket::Unregistered(socket);
        Self { pid, socket }
    }
}

impl BusyWarden {
    pub fn into_idle(self) -> IdleWarden {
        IdleWarden {
            pid: self.pid,
            socket: Socket::Registered(self.socket),
        }
    }
}
