//! A server for sandboxed commands, with a thread for each connection. Dropping it ends them all.

use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::Duration;

use proofrun_model::locked;

use crate::Deadline;
use crate::child::readable;

/// A command must not use up proofrun's descriptors, of which it may have 1,024. More connections wait their turn.
const MOST_SOCKETS: usize = 256;

#[derive(Debug)]
pub struct Server {
    sockets: Arc<Sockets>,
    stop: UnixStream,
}

/// The connections of a server, and those that it has made for them.
#[derive(Debug)]
pub struct Sockets {
    /// None once the server is dropped.
    open: Mutex<Option<Vec<Weak<TcpStream>>>>,
    stopped: UnixStream,
}

impl Server {
    pub fn new() -> io::Result<Self> {
        let (stop, stopped) = UnixStream::pair()?;
        Ok(Self { sockets: Arc::new(Sockets { open: Mutex::new(Some(Vec::new())), stopped }), stop })
    }

    /// A failure of `answer` concerns that connection alone, which is closed.
    pub fn serve(
        &self,
        listener: TcpListener,
        answer: impl Fn(&TcpStream, &Sockets) -> io::Result<()> + Send + Sync + 'static,
    ) -> io::Result<()> {
        listener.set_nonblocking(true)?;
        let (sockets, answer) = (Arc::clone(&self.sockets), Arc::new(answer));
        let accept = move || {
            while let Ok([_, false]) = readable([listener.as_fd(), sockets.stopped.as_fd()], Deadline::never()) {
                let accepted = (sockets.count() < MOST_SOCKETS).then(|| sockets.keep(listener.accept()?.0));
                let Some(Ok(client)) = accepted else {
                    thread::sleep(Duration::from_millis(5));
                    continue;
                };
                let (sockets, answer) = (Arc::clone(&sockets), Arc::clone(&answer));
                let _ = thread::Builder::new().spawn(move || answer(&client, &sockets));
            }
        };
        thread::Builder::new().spawn(accept).map(drop)
    }
}

impl Sockets {
    /// Has the connection end when the server does.
    pub(crate) fn keep(&self, stream: TcpStream) -> io::Result<Arc<TcpStream>> {
        stream.set_nonblocking(false)?;
        stream.set_nodelay(true)?;
        let stream = Arc::new(stream);
        let mut open = locked(&self.open);
        open.as_mut().ok_or(io::ErrorKind::ConnectionAborted)?.push(Arc::downgrade(&stream));
        Ok(stream)
    }

    fn count(&self) -> usize {
        let mut open = locked(&self.open);
        open.as_mut().map_or(0, |open| {
            open.retain(|stream| stream.strong_count() > 0);
            open.len()
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Each fails only if the other end has gone already.
        let _ = self.stop.shutdown(Shutdown::Write);
        let open = locked(&self.sockets.open).take();
        for stream in open.iter().flatten().filter_map(Weak::upgrade) {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }
}
