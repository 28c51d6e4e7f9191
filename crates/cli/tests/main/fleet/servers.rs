//! One Temporal server and one SeaweedFS for all the tests.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use crate::runs::model::wait_until;
use crate::stage::Done;

pub(super) const S3_KEY: (&str, &str) = ("dummy-id", "dummy-s3-secret-0123");

pub(super) struct Temporal {
    pub(super) address: String,
    _keeper: Child,
}

pub(super) struct Seaweed {
    pub(super) endpoint: String,
    filer: String,
    _keeper: Child,
}

pub(super) static TEMPORAL: LazyLock<Temporal> = LazyLock::new(|| {
    let [port] = free_ports();
    let _keeper = keep(&format!("temporal server start-dev --headless --namespace spare --ip 127.0.0.1 --port {port}"));
    let server = Temporal { address: format!("127.0.0.1:{port}"), _keeper };
    wait_until(|| std::net::TcpStream::connect(&server.address).is_ok());
    wait_until(|| server.ask(&["workflow", "count"]).code == 0);
    server
});

pub(super) static SEAWEED: LazyLock<Seaweed> = LazyLock::new(|| {
    let ports: [u16; 8] = free_ports();
    let parts = ["master", "volume", "filer", "s3"].iter().zip(ports.chunks(2));
    let flags: String =
        parts.map(|(part, two)| format!(" -{part}.port {} -{part}.port.grpc {}", two[0], two[1])).collect();
    let _keeper = keep(&format!(
        "AWS_ACCESS_KEY_ID={} AWS_SECRET_ACCESS_KEY={} weed server -dir . -ip 127.0.0.1 -ip.bind 127.0.0.1 -s3{flags} \
         -s3.port.iceberg 0 -master.peers none -master.volumeSizeLimitMB 16 -volume.max 32 \
         -filer.localSocket ./filer.sock -s3.localSocket ./s3.sock",
        S3_KEY.0, S3_KEY.1
    ));
    let [filer, endpoint] = [ports[4], ports[6]].map(|port| format!("http://127.0.0.1:{port}"));
    // A folder under /buckets is a bucket, and a write shows that the volumes are up.
    wait_until(|| http().put(format!("{filer}/buckets/team/ready")).send("yes").is_ok());
    wait_until(|| matches!(http().get(&endpoint).call(), Err(ureq::Error::StatusCode(403))));
    Seaweed { endpoint, filer, _keeper }
});

impl Temporal {
    /// Runs Temporal's own command line against the server.
    pub(super) fn ask(&self, args: &[&str]) -> Done {
        let mut command = Command::new(tools().join("temporal"));
        command.args(args).args(["--address", &self.address, "--disable-config-file"]).env_clear();
        command.env("HOME", "/nonexistent").output().unwrap().into()
    }
}

impl Seaweed {
    /// The name, size and hash of each object in a folder of the bucket, asked for behind S3's back.
    pub(super) fn objects(&self, folder: &str) -> Vec<String> {
        let request = http().get(format!("{}/buckets/team/{folder}/?limit=10000", self.filer));
        let text = request.header("accept", "application/json").call().unwrap().body_mut().read_to_string().unwrap();
        let listed: serde_json::Value = serde_json::from_str(&text).unwrap();
        let entries = listed["Entries"].as_array().unwrap().iter();
        entries.map(|entry| format!("{} {} {}", entry["FullPath"], entry["FileSize"], entry["Md5"])).collect()
    }
}

/// The server is stopped and its folder removed when this process ends, which closes the keeper's input.
fn keep(server: &str) -> Child {
    let home = tempfile::tempdir().unwrap().keep();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &format!("{server} >log 2>&1 & read -r _; kill -9 $!; wait; rm -rf \"$HOME\"")]);
    shell.current_dir(&home).env_clear().env("HOME", &home).env("TMPDIR", &home);
    shell.env("PATH", format!("{}:/usr/bin:/bin", tools().display()));
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn tools() -> PathBuf {
    let tools =
        PathBuf::from(std::env::var_os("PROOFRUN_TOOLS").expect("run the tests through scripts/test")).join("bin");
    assert!(tools.join("temporal").exists() && tools.join("weed").exists(), "scripts/test installs the servers");
    tools
}

fn free_ports<const COUNT: usize>() -> [u16; COUNT] {
    [(); COUNT].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|held| held.local_addr().unwrap().port())
}

fn http() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).build().into()
}
