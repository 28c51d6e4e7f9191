//! A port that passes connections on to the shared Gitea, and that one test can close to make an outage of its own.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::{io, thread};

use super::gitea::{GITEA, eventually};

#[derive(Clone)]
pub(super) struct Relay {
    pub(super) url: String,
    is_up: Arc<AtomicBool>,
    /// How often a label's issues have been asked for.
    looks: Arc<AtomicUsize>,
}

impl Relay {
    pub(super) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let relay = Self { url, is_up: Arc::new(true.into()), looks: Arc::default() };
        let Self { is_up, looks, .. } = relay.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| is_up.load(Ordering::SeqCst)) {
                let mut opening = [0; 256];
                if client.peek(&mut opening).is_ok() && String::from_utf8_lossy(&opening).contains("&labels=") {
                    looks.fetch_add(1, Ordering::SeqCst);
                }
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

    /// Waits until a watch has seen its label as it is now, and has acted on that.
    pub(super) fn await_a_whole_look(&self) {
        let before = self.looks.load(Ordering::SeqCst);
        eventually("the watch has looked twice", || self.looks.load(Ordering::SeqCst) >= before + 2);
    }
}

fn pass(mut from: TcpStream, mut to: TcpStream) {
    thread::spawn(move || {
        // Either side may hang up at any time.
        let _ = io::copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Write);
    });
}
