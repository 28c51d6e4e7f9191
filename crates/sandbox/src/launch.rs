//! From a policy and a command to a supervised process.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::net::SocketAddr;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::sync::Arc;
use std::{fs, thread};

use crate::backend::{bubblewrap, landlock, seatbelt};
use crate::environment::{self, Variables};
use crate::error::At;
use crate::layout::Layout;
use crate::network::{OwnNetwork, Proxy};
use crate::sandbox::Mechanism;
use crate::temp::TempFolder;
use crate::{
    Child, Command, Network, Policy, Sandbox, SandboxError, credentials, home, network, programs, settings, supervisor,
};

pub(crate) fn launch(
    sandbox: &Sandbox,
    policy: &Policy,
    command: &Command,
    [stdin, stdout, stderr]: [Stdio; 3],
) -> Result<Child, SandboxError> {
    let mechanism = &sandbox.0;
    fs::create_dir_all(&policy.scratch).at(&policy.scratch)?;
    let dir = command.dir.canonicalize().at(&command.dir)?;
    let caches = policy.caches().open(&policy.scratch, &dir)?;
    let is_bubblewrap = matches!(mechanism, Mechanism::Bubblewrap { .. });
    let temp = (!is_bubblewrap || policy.mirror_logins).then(TempFolder::create).transpose()?;
    let temp_path = temp.as_ref().map(TempFolder::path).filter(|_| !is_bubblewrap);

    let mut env = environment::allowed(std::env::vars_os(), policy);
    env.extend(caches.variables(&dir, policy));
    env.extend(environment::fixed(temp_path.unwrap_or(Path::new("/tmp")), &dir));
    let program = locate(command, &env, &dir)?;
    let arguments = &command.argv[1..];
    let mut layout = Layout::default();
    if *mechanism != Mechanism::None {
        layout = Layout::of(policy, temp_path, &credentials::stores());
        programs::show_toolchains(&mut layout, policy);
        programs::show_named(&mut layout, command, &program);
        if !layout.access(&dir).visible() {
            return Err(SandboxError::Setup(format!("{} is hidden", dir.display())));
        }
        home::prepare(policy, &layout, &mut env)?;
    }
    settings::provide(policy, &dir, temp.as_ref().map(TempFolder::path), is_bubblewrap, &mut layout, &mut env);
    env.extend(command.env.clone());
    let failed = |source: io::Error| match source.raw_os_error() {
        // The supervisor's `close_range`.
        Some(libc::ENOSYS) => SandboxError::Setup("proofrun needs Linux 5.11 or later".into()),
        _ => SandboxError::Start { program: program.display().to_string(), source },
    };

    let no_proxy = |error| SandboxError::Setup(format!("its proxy cannot listen: {error}"));
    let mut proxy = if *mechanism == Mechanism::None { None } else { Proxy::new(sandbox, policy).map_err(no_proxy)? };
    proxy.iter().for_each(|proxy| proxy.add_variables(&mut env));
    let listed = proxy.as_ref().filter(|_| policy.network == Network::Listed);

    let (mut status, mut hold, mut namespace, mut restriction) = (None, None, None, None);
    let mut process = match mechanism {
        Mechanism::Bubblewrap { program: bwrap } => {
            let (reader, writer) = io::pipe().map_err(failed)?;
            let mut process = process::Command::new(bwrap);
            process.args(bubblewrap::prepare(layout, policy, &dir, &mut env)?);
            // The command must not start before the proxy listens in its network.
            hold = listed.map(|_| io::pipe()).transpose().map_err(failed)?;
            process.args(hold.iter().flat_map(|(held, _)| ["--block-fd".into(), held.as_raw_fd().to_string()]));
            process.arg("--json-status-fd").arg(writer.as_raw_fd().to_string()).arg("--").arg(&program);
            status = Some((reader, writer));
            process
        }
        Mechanism::Seatbelt => {
            let mut process = process::Command::new(seatbelt::PROGRAM);
            process.args(seatbelt::arguments(&layout, policy.network)).arg("--").arg(&program);
            process
        }
        Mechanism::Landlock { abi, own_network, .. } => {
            let addresses = listed.map(Proxy::addresses);
            let ports = addresses.as_ref().filter(|_| !own_network).map(|all| all.iter().map(SocketAddr::port));
            let ports = ports.map(|ports| ports.chain(command.own_port).collect::<Vec<_>>());
            if *own_network && !policy.network.is_open() {
                namespace = Some(Arc::new(OwnNetwork::new(addresses.unwrap_or_default()).map_err(failed)?));
            }
            restriction =
                Some(landlock::Restriction::new(*abi, &layout, ports.as_deref()).map_err(SandboxError::Setup)?);
            process::Command::new(&program)
        }
        Mechanism::None => process::Command::new(&program),
    };
    process.args(arguments).current_dir(&dir).env_clear().envs(env).stdout(stdout).stderr(stderr);
    process.stdin(if command.stdin.is_some() { Stdio::piped() } else { stdin });

    let (status, status_writer) = status.unzip();
    let (held, release) = hold.unzip();
    let (lifeline, far_end) = UnixStream::pair().map_err(failed)?;
    let to_enter = namespace.clone();
    let before_exec = move || {
        let keep = [status_writer.as_ref().map(AsRawFd::as_raw_fd), held.as_ref().map(AsRawFd::as_raw_fd)];
        // SAFETY: this runs in the forked child, and the closure owns the descriptors.
        unsafe { supervisor::fork_command(far_end.as_raw_fd(), keep) }?;
        to_enter.as_deref().map_or(Ok(()), OwnNetwork::enter)?;
        restriction.as_ref().map_or(Ok(()), landlock::Restriction::enter)
    };
    // SAFETY: these steps make only system calls, and none allocates or locks.
    unsafe { process.pre_exec(before_exec) };
    let mut child = Child::new(process.spawn().map_err(failed)?, lifeline, status, temp);
    // It holds the other ends of bubblewrap's pipes.
    drop(process);
    if let Some(proxy) = &mut proxy {
        serve(proxy, &child, release.as_ref(), namespace.as_deref()).map_err(no_proxy).inspect_err(|_| child.kill())?;
    }
    child.proxy = proxy;

    if let Some(bytes) = command.stdin.clone()
        && let Some(mut pipe) = child.stdin.take()
    {
        // A program may exit without reading its input, which ends this thread with an error of no interest.
        thread::Builder::new().spawn(move || pipe.write_all(&bytes)).map_err(failed)?;
    }
    Ok(child)
}

/// Starts the proxy in the command's network. bubblewrap waits for a byte on `release` if it has made one.
fn serve(
    proxy: &mut Proxy,
    child: &Child,
    release: Option<&io::PipeWriter>,
    namespace: Option<&OwnNetwork>,
) -> io::Result<()> {
    if let Some(namespace) = namespace {
        return proxy.serve_inside(namespace.listeners()?);
    }
    let Some(mut release) = release else { return proxy.serve_here() };
    // If bubblewrap has failed, waiting for it tells why.
    if let Some(process) = child.bubblewrap_status.as_ref().and_then(bubblewrap::first_process) {
        proxy.serve_inside(network::listen_inside(process, &proxy.addresses())?)?;
        let _ = release.write_all(&[0]);
    }
    Ok(())
}

/// Finds the program here, so that a missing one is the same error on every back end.
fn locate(command: &Command, env: &Variables, dir: &Path) -> Result<PathBuf, SandboxError> {
    let name = command.argv.first().map(OsString::as_os_str).unwrap_or_default();
    let path = OsStr::new("PATH");
    which::which_in(name, command.env.get(path).or(env.get(path)), dir)
        .map_err(|_| SandboxError::ProgramNotFound(name.to_string_lossy().into()))
}
