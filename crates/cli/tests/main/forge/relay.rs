//! A port that passes connections on to the shared Gitea, and that one test can close to make an outage of its own.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, thread};

use super::gitea::GITEA;

#[derive(Clone)]
pub(super) struct Relay {
    pub(super) url: String,
    is_up: Arc<AtomicBool>,
}

impl Relay {
    pub(super) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { url: format!("http://{}", listener.local_addr().unwrap()), is_up: Arc::new(true.into()) };
        let is_up = Arc::clone(&relay.is_up);
        thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| is_up.load(Ordering::SeqCst)) {
                let server = TcpStream::connect(GITEA.url.trim_start_matches("http://")).unwrap();
                pass(client.try_clone().unwrap(), server.try_clone().unwrap());
                pass(server, client);
            }
        });
        relay
    }

    pub(super) fn set_up(&self, is_up: bool) {
        self.is_up.store(is_up, Ordering::SeqCst);
    }
}

fn pass(mut from: TcpStream, mut to: TcpStream) {
    thread::spawn(move || {
        // Either side may hang up at any time.
        let _ = io::copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Write);
    });
}
