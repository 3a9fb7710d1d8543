//! A real `redis-server` on loopback. Tests that use it are `#[ignore]`d, and `.ci/run` runs them.

use std::{fs, net::Ipv4Addr, process::Stdio, time::Duration};

use tempfile::TempDir;
use tokio::{
    net::TcpSocket,
    process::{Child, Command},
};
use toolgrain_stores::RedisStore;

use crate::in_time;

/// The password of [`Redis::start_secure`], which a URL must percent-encode.
pub const PASSWORD: &str = "hunter2/@#";

/// A Redis with an append-only file. It ends when this is dropped.
#[derive(Debug)]
pub struct Redis {
    process: Option<Child>,
    /// Keeps the port from other programs while Redis is stopped.
    reservation: Option<TcpSocket>,
    port: u16,
    certificate: Option<String>,
    folder: TempDir,
}

impl Redis {
    /// Starts one with no TLS and no password.
    pub async fn start() -> Self {
        Self::start_with("").await
    }

    /// Starts one with more lines of `redis.conf`.
    pub async fn start_with(settings: &str) -> Self {
        let mut redis = Self::stopped();
        redis.configure(&format!("port {}\n{settings}", redis.port));
        redis.restart().await;
        redis
    }

    /// Starts one that takes only TLS and [`PASSWORD`], with a certificate for `name`.
    pub async fn start_secure(name: &str) -> Self {
        let mut redis = Self::stopped();
        let issued = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
        fs::write(redis.folder.path().join("cert.pem"), issued.cert.pem()).unwrap();
        fs::write(redis.folder.path().join("key.pem"), issued.signing_key.serialize_pem()).unwrap();
        redis.certificate = Some(issued.cert.pem());
        redis.configure(&format!(
            "port 0\ntls-port {}\ntls-cert-file cert.pem\ntls-key-file key.pem\n\
             tls-auth-clients no\nrequirepass \"{PASSWORD}\"",
            redis.port
        ));
        redis.restart().await;
        redis
    }

    fn stopped() -> Self {
        let reservation = reserve(0);
        let port = reservation.local_addr().unwrap().port();
        let folder = tempfile::tempdir().unwrap();
        Self { process: None, reservation: Some(reservation), port, certificate: None, folder }
    }

    fn configure(&self, settings: &str) {
        let common =
            "bind 127.0.0.1\nlogfile redis.log\nsave \"\"\nappendonly yes\nappendfsync always";
        fs::write(self.folder.path().join("redis.conf"), format!("{common}\n{settings}\n"))
            .unwrap();
    }

    /// Its URL, with the password if it has one.
    pub fn url(&self) -> String {
        match self.certificate {
            Some(_) => format!("rediss://:hunter2%2F%40%23@127.0.0.1:{}", self.port),
            None => format!("redis://127.0.0.1:{}", self.port),
        }
    }

    /// Its certificate as PEM, if it has one.
    pub fn certificate(&self) -> Option<&str> {
        self.certificate.as_deref()
    }

    /// A store with connections of its own, as a replica has.
    pub async fn connect(&self) -> RedisStore {
        match &self.certificate {
            Some(roots) => RedisStore::connect_with_roots(self.url(), roots).await.unwrap(),
            None => RedisStore::connect(self.url()).await.unwrap(),
        }
    }

    /// What `redis-cli` prints for a command. It needs a Redis with no TLS.
    pub async fn cli(&self, command: &[&str]) -> String {
        let mut cli = Command::new("redis-cli");
        cli.args(["-h", "127.0.0.1", "-p", &self.port.to_string()]).args(command);
        String::from_utf8(cli.output().await.unwrap().stdout).unwrap().trim().into()
    }

    /// Kills it.
    pub async fn stop(&mut self) {
        self.process.take().expect("it is running").kill().await.unwrap();
        self.reservation = Some(reserve(self.port));
    }

    /// Starts it again, with its port and its data.
    pub async fn restart(&mut self) {
        let log = self.folder.path().join("redis.log");
        fs::write(&log, "").unwrap();
        self.reservation.take().expect("it is stopped");
        let mut command = Command::new("redis-server");
        command.arg("./redis.conf").current_dir(&self.folder).stdin(Stdio::null());
        let process = command.kill_on_drop(true).spawn().expect("redis-server is installed");
        let process = self.process.insert(process);

        // Its own log shows that it is this process that holds the port.
        let read_log = || fs::read_to_string(&log).unwrap();
        in_time(async {
            while !read_log().contains("Ready to accept connections") {
                assert!(process.try_wait().unwrap().is_none(), "Redis ended: {}", read_log());
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        })
        .await;
    }

    /// Pauses it. Its connections stay open and go silent, as when a network fails.
    pub async fn freeze(&self) {
        self.signal("STOP").await;
    }

    /// Lets it go on after [`freeze`](Self::freeze).
    pub async fn thaw(&self) {
        self.signal("CONT").await;
    }

    async fn signal(&self, name: &str) {
        let id = self.process.as_ref().and_then(Child::id).expect("it is running");
        let kill = Command::new("sh").args(["-c", &format!("kill -s {name} {id}")]).status().await;
        assert!(kill.unwrap().success());
    }
}

/// Binds without listening, so connections are refused.
fn reserve(port: u16) -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind((Ipv4Addr::LOCALHOST, port).into()).unwrap();
    socket
}
