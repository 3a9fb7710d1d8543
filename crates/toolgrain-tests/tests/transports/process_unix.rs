//! Signals, sockets and private streams, in a real child process.

use std::{
    fs::File,
    os::{
        fd::OwnedFd,
        unix::{net, process::ExitStatusExt},
    },
};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
    process::{Child, Command},
};

use crate::support::{
    child::{Host, command, success},
    in_time,
    wire::{by_id, call, echo, lines, parse_lines, ping, pong, said, with_progress},
};

async fn signal(child: &Child, name: &str) {
    let script = format!("kill -{name} {}", child.id().unwrap());
    assert!(Command::new("sh").args(["-c", &script]).status().await.unwrap().success());
}

/// A server that is idle or has a call running, and what it then says on stderr as it stops.
async fn idle_and_busy() -> [(Host, &'static str); 2] {
    let (mut idle, mut busy) = (Host::start(), Host::start());
    assert_eq!(idle.exchange(ping(1)).await, pong(1));
    let progress = busy.exchange(with_progress(call(1, "wait"))).await;
    assert_eq!(progress["method"], "notifications/progress");
    [(idle, ""), (busy, "cleaned up\n")]
}

/// The host's end, and the child's. Node gives its children sockets, not pipes.
fn socket_pair() -> (UnixStream, OwnedFd) {
    let (ours, theirs) = net::UnixStream::pair().unwrap();
    ours.set_nonblocking(true).unwrap();
    (UnixStream::from_std(ours).unwrap(), theirs.into())
}

#[tokio::test]
async fn a_signal_while_stdin_is_open_cancels_the_calls_and_exits_quietly() {
    for name in ["TERM", "INT"] {
        for (host, stderr) in idle_and_busy().await {
            signal(&host.child, name).await;
            assert_eq!(success(host.child).await, stderr);
        }
    }
}

#[tokio::test]
async fn a_signal_ends_a_process_that_blocking_work_keeps_alive_after_serving() {
    for is_stopped_by_signal in [true, false] {
        let mut host = Host::start();
        assert_eq!(host.exchange(call(1, "linger")).await, said(1, "started"));
        let Host { mut child, stdin, stdout: _open } = host;
        let _stdin = is_stopped_by_signal.then_some(stdin);
        if is_stopped_by_signal {
            signal(&child, "TERM").await;
        }
        let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
        assert_eq!(in_time(stderr.next_line()).await.unwrap().unwrap(), "the runtime is gone");
        signal(&child, "TERM").await;
        assert_eq!(in_time(child.wait()).await.unwrap().signal(), Some(15));
    }
}

#[tokio::test]
async fn a_signal_is_heard_while_stdout_is_full() {
    let mut host = Host::start();
    host.write(lines([echo(1, &"x".repeat(1 << 20))])).await;
    in_time(host.stdout.read_u8()).await.unwrap();
    signal(&host.child, "TERM").await;
    assert_eq!(success(host.child).await, "");
}

#[tokio::test]
async fn closing_stdout_while_stdin_is_open_cancels_the_calls_and_exits_quietly() {
    for (Host { child, stdin: _open, stdout }, stderr) in idle_and_busy().await {
        drop(stdout);
        assert_eq!(success(child).await, stderr);
    }
}

#[tokio::test]
async fn closing_stdout_in_the_middle_of_a_reply_exits_quietly() {
    let mut host = Host::start();
    host.write(lines([echo(1, &"x".repeat(1 << 20))])).await;
    in_time(host.stdout.read_u8()).await.unwrap();
    drop(host.stdout);
    assert_eq!(success(host.child).await, "");
}

#[tokio::test]
async fn neither_println_nor_a_child_process_touches_the_streams() {
    let mut host = Host::start();
    assert_eq!(host.exchange(call(1, "noisy")).await, said(1, "true"));
    let (replies, stderr) = host.finish(lines([ping(2)])).await;
    assert_eq!(replies, [pong(2)]);
    assert_eq!(stderr, "from println\nfrom a child\n");
}

#[tokio::test]
async fn two_sockets_or_one_serve_as_stdin_and_stdout() {
    let text = "x".repeat(300_000);
    for is_one_socket in [false, true] {
        let ((to_child, stdin), (from_child, stdout)) = (socket_pair(), socket_pair());
        let (shared_reader, mut writer) = to_child.into_split();
        let (mut reader, stdout) = match is_one_socket {
            true => (shared_reader, stdin.try_clone().unwrap()),
            false => (from_child.into_split().0, stdout),
        };
        let child = command().stdin(stdin).stdout(stdout).spawn().unwrap();

        let mut output = Vec::new();
        let write = async {
            writer.write_all(lines([echo(1, &text), call(2, "slow")]).as_bytes()).await?;
            writer.shutdown().await
        };
        in_time(async { tokio::try_join!(write, reader.read_to_end(&mut output)) }).await.unwrap();
        assert_eq!(by_id(parse_lines(&output)), [said(1, &text), said(2, "slow")]);
        assert_eq!(success(child).await, "");
    }
}

#[tokio::test]
async fn closing_a_socket_that_is_stdout_cancels_the_calls() {
    let (from_child, stdout) = socket_pair();
    let mut child = command().stdout(stdout).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(lines([with_progress(call(1, "wait"))]).as_bytes()).await.unwrap();
    in_time(BufReader::new(from_child).read_line(&mut String::new())).await.unwrap();
    assert_eq!(success(child).await, "cleaned up\n");
}

#[tokio::test]
async fn a_stream_that_another_process_shares_blocks_again_afterwards() {
    use std::io::{ErrorKind, Write};

    let (ours, theirs) = net::UnixStream::pair().unwrap();
    let stdout = OwnedFd::from(theirs.try_clone().unwrap());
    let null = File::open("/dev/null").unwrap();
    assert_eq!(success(command().stdin(null).stdout(stdout).spawn().unwrap()).await, "");

    // More than the socket holds, so that a write that does not block fails.
    let reading = std::thread::spawn(move || std::io::copy(&mut &ours, &mut std::io::sink()));
    let written = (&theirs).write(&vec![0; 16 << 20]).map_err(|error| error.kind());
    drop(theirs);
    assert_eq!(written, Ok::<_, ErrorKind>(16 << 20));
    reading.join().unwrap().unwrap();
}

#[tokio::test]
async fn stdin_that_cannot_be_read_is_an_error_that_names_the_cause() {
    let directory = File::open(env!("CARGO_MANIFEST_DIR")).unwrap();
    let child = command().stdin(directory).spawn().unwrap();
    let output = in_time(child.wait_with_output()).await.unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains("directory"));
}
