//! Stopping on SIGINT and SIGTERM.

use std::time::Duration;

use tokio::{io::AsyncWriteExt, join, net::TcpStream, process::Command};
use toolgrain_axum::{HttpListener, serve};

use crate::support::*;

async fn signal_this_process(name: &str) {
    let script = format!("kill -{name} {}", std::process::id());
    assert!(Command::new("sh").args(["-c", &script]).status().await.unwrap().success());
}

/// Signals a listener while a call runs. Returns when the listener does.
async fn stop_during_a_call(name: &str, is_repeated: bool) {
    let probe = Probe::new();
    let server = probe.builder().shutdown_timeout(Duration::from_secs(3600)).build().unwrap();
    let listener = HttpListener::bind("127.0.0.1:0").await.unwrap();
    let mut socket = TcpStream::connect(listener.local_addr()).await.unwrap();
    let stop = async {
        let call = Call::named("wait").at("/mcp");
        socket.write_all(&call.whole()).await.unwrap();
        probe.started().await;
        signal_this_process(name).await;
        server.lifecycle().closing().await;
        if is_repeated {
            signal_this_process(name).await;
            probe.cancelled().await;
        } else {
            probe.release();
            assert!(read_until(&mut socket, "done").await.ends_with("done"));
        }
        drop(socket);
    };
    in_time(async { join!(listener.serve(server.clone()), stop) }).await.0.unwrap();
}

// One test, since a signal reaches every listener of the process that waits for one.
#[tokio::test]
async fn a_signal_lets_calls_finish_and_a_second_cancels_them() {
    for name in ["TERM", "INT"] {
        stop_during_a_call(name, false).await;
        stop_during_a_call(name, true).await;

        let serving = serve(Probe::new().server(), "127.0.0.1:0");
        in_time(async { join!(biased; serving, signal_this_process(name)) }).await.0.unwrap();
    }
}
