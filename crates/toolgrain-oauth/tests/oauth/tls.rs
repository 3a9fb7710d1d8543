//! HTTPS and proxies. Both are set by the environment, so the verifier runs in a child process.

use std::{env, fs, path::PathBuf, sync::Arc};

use rustls::{ServerConfig, crypto::CryptoProvider, pki_types::PrivateKeyDer};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional},
    net::{TcpListener, TcpStream},
    process::Command,
};
use toolgrain_core::TokenVerifier;
use toolgrain_oauth::JwtVerifier;

use crate::support::*;

const ACCEPTED: &str = "accepted alice";

#[tokio::test]
#[ignore = "the child process of the other tests here"]
async fn child() {
    let (Ok(issuer), Ok(token)) = (env::var("TEST_ISSUER"), env::var("TEST_TOKEN")) else { return };
    match JwtVerifier::new(issuer).unwrap().verify(&token, RESOURCE).await {
        Ok(identity) => println!("accepted {}", identity.subject()),
        Err(error) => println!("{error}"),
    }
    // To ask rustls for its default is what panics when a program enables two back ends.
    assert!(CryptoProvider::get_default().is_none());
}

struct HttpsProvider {
    provider: Provider,
    token: String,
    roots: PathBuf,
}

impl HttpsProvider {
    /// The child is told to trust this provider's certificate, which is for `name`.
    async fn start(name: &str) -> Self {
        let issued = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(issued.signing_key.serialize_der().into());
        let crypto = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let config = ServerConfig::builder_with_provider(crypto)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![issued.cert.der().clone()], key)
            .unwrap();

        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let file = format!("oauth-roots-{}.pem", listener.local_addr().unwrap().port());
        let roots = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(file);
        fs::write(&roots, issued.cert.pem()).unwrap();

        let provider = Provider::listen(listener, Some(Arc::new(config).into()));
        let signer = Signer::new("k");
        provider.publish([&signer]);
        Self { token: provider.token(&signer), provider, roots }
    }

    /// What the child prints.
    async fn verify_in_child(&self, variables: &[(&str, &str)]) -> String {
        let mut child = Command::new(env::current_exe().unwrap());
        for proxy in ["HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"] {
            child.env_remove(proxy).env_remove(proxy.to_lowercase());
        }
        child
            .args(["tls::child", "--exact", "--ignored", "--nocapture"])
            .envs([("TEST_ISSUER", &self.provider.origin), ("TEST_TOKEN", &self.token)])
            .env("SSL_CERT_FILE", &self.roots)
            .env_remove("SSL_CERT_DIR")
            .envs(variables.iter().copied());
        let output = child.output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }
}

impl Drop for HttpsProvider {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.roots);
    }
}

#[tokio::test]
async fn keys_are_fetched_over_https() {
    let https = HttpsProvider::start("127.0.0.1").await;
    assert_contains(&https.verify_in_child(&[]).await, ACCEPTED);
}

#[tokio::test]
async fn a_certificate_must_be_trusted_and_for_the_host() {
    let (untrusted, misnamed) =
        (HttpsProvider::start("127.0.0.1").await, HttpsProvider::start("id.example.com").await);
    let other_roots = [("SSL_CERT_FILE", misnamed.roots.to_str().unwrap())];
    assert_contains(&untrusted.verify_in_child(&other_roots).await, "invalid peer certificate");
    assert_contains(&misnamed.verify_in_child(&[]).await, "not valid for name");
    assert_eq!(untrusted.provider.hits(METADATA) + misnamed.provider.hits(METADATA), 0);
}

#[tokio::test]
async fn a_machine_with_no_root_certificates_is_told_so() {
    let https = HttpsProvider::start("127.0.0.1").await;
    fs::write(&https.roots, "").unwrap();
    assert_contains(&https.verify_in_child(&[]).await, "found no root certificates");
}

#[tokio::test]
async fn the_environments_proxy_is_used_unless_the_host_is_exempt() {
    let https = HttpsProvider::start("127.0.0.1").await;
    let target = https.provider.origin.strip_prefix("https://").unwrap().to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let proxy = format!("http://user:pass@{}", listener.local_addr().unwrap());
    let (heads, mut seen) = tokio::sync::mpsc::unbounded_channel();
    let upstream = target.clone();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let (mut client, mut head) = (BufReader::new(client), String::new());
            while client.read_line(&mut head).await.unwrap() > "\r\n".len() {}
            heads.send(head).unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            let mut upstream = TcpStream::connect(&upstream).await.unwrap();
            tokio::spawn(async move { copy_bidirectional(&mut client, &mut upstream).await });
        }
    });

    let exempt = [("HTTPS_PROXY", proxy.as_str()), ("NO_PROXY", "127.0.0.1")];
    assert_contains(&https.verify_in_child(&exempt).await, ACCEPTED);
    assert!(seen.is_empty());

    assert_contains(&https.verify_in_child(&[("HTTPS_PROXY", &proxy)]).await, ACCEPTED);
    let head = seen.try_recv().unwrap();
    assert_contains(&head, &format!("CONNECT {target} "));
    assert_contains(&head, "Basic dXNlcjpwYXNz");

    let socks = proxy.replace("http:", "socks5:");
    let output = https.verify_in_child(&[("ALL_PROXY", &socks)]).await;
    assert_contains(&output, "is not an http:// one");
}
