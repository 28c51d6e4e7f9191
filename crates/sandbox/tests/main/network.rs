//! Which servers can be reached. Every server here is the test's own.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use proofrun_sandbox::Network;

use crate::harness::claims;
use crate::site::Site;

claims! {
    the_hosts_network_reaches_a_server_on_loopback: Promise(|_| true),
    a_private_network_does_not: Promise(|it| it.private_network),
    a_suite_can_serve_itself_on_loopback_and_in_tmpdir: Promise(|_| true),
    sockets_on_disk_are_out_of_reach_until_opened: Promise(|it| it.hidden_sockets),
}

fn connect_to(server: &TcpListener) -> String {
    let port = server.local_addr().unwrap().port();
    format!("python3 -c 'import socket; socket.create_connection((\"127.0.0.1\", {port}))'")
}

fn the_hosts_network_reaches_a_server_on_loopback(site: &Site) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    site.ok(&site.policy().network(Network::Host), &connect_to(&server));
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_ok());
}

fn a_private_network_does_not(site: &Site) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    assert!(site.fails(&site.policy(), &connect_to(&server)).contains("Connection refused"));
}

fn a_suite_can_serve_itself_on_loopback_and_in_tmpdir(site: &Site) {
    // The socket is as deep as one in pytest's `tmp_path`, which is a resolved path.
    let program = "import os, socket, tempfile\n\
        server = socket.create_server(('127.0.0.1', 0))\n\
        socket.create_connection(('localhost', server.getsockname()[1]))\n\
        folder = os.path.realpath(tempfile.gettempdir()) + '/pytest-of-someone/pytest-0/' + 't' * 31\n\
        os.makedirs(folder)\n\
        unix = socket.create_server(folder + '/server.sock', family=socket.AF_UNIX)\n\
        socket.socket(socket.AF_UNIX).connect(folder + '/server.sock')\n\
        print('served')\n";
    site.write(site.work.join("serve.py"), program);
    assert_eq!(site.ok(&site.policy(), "python3 serve.py"), "served\n");
}

fn sockets_on_disk_are_out_of_reach_until_opened(site: &Site) {
    let temporary = tempfile::tempdir_in("/tmp").unwrap();
    site.write("home/db/pid", "");
    let paths = [site.path("home/agent.sock"), temporary.path().join("s"), site.path("home/db/s")];
    let _servers = paths.each_ref().map(|path| UnixListener::bind(path).unwrap());
    let connect = |path| format!("python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect({path:?})'");
    for path in &paths {
        assert!(site.fails(&site.policy().network(Network::Host), &connect(path)).contains("[Errno"));
    }
    site.ok(&site.policy().write(site.path("home/db")), &connect(&paths[2]));
}
