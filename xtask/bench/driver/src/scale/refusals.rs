//! Messages over the default limits, sent to a server whose memory is capped.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use workload::{Mode, Profile};

use crate::contestant::Library;
use crate::load::Bulk;
use crate::measure::Rig;
use crate::report::{self, number};
use crate::rows::Cell;
use crate::workloads;

const MEBIBYTE: usize = 1 << 20;
const CALL: &str =
    r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"text":"#;
const END_OF_CALL: &str = "}}}";

fn long_text(mebibytes: usize, chunked: bool) -> Bulk {
    let (head, tail) = (format!("{CALL}\""), format!("\"{END_OF_CALL}"));
    Bulk { head, filler: "a".repeat(MEBIBYTE), times: mebibytes, tail, chunked }
}

fn nested(depth: usize) -> Bulk {
    let tail = "]".repeat(depth) + END_OF_CALL;
    Bulk { head: CALL.into(), filler: "[".repeat(depth), times: 1, tail, chunked: false }
}

fn batch(element: &str, length: usize) -> Bulk {
    let filler = format!("{element},").repeat(length - 1);
    Bulk { head: "[".into(), filler, times: 1, tail: format!("{element}]"), chunked: false }
}

/// Each with what its refusal must name.
fn cases() -> [(&'static str, Bulk, &'static str); 7] {
    let ping = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
    [
        ("Just over 4 MiB", long_text(4, false), "max_message_bytes"),
        ("512 MiB", long_text(512, false), "max_message_bytes"),
        ("512 MiB, in HTTP chunks", long_text(512, true), "max_message_bytes"),
        ("Arrays 129 deep", nested(129), "128"),
        ("Arrays 2,000,000 deep", nested(2_000_000), "128"),
        ("A batch of 101", batch(ping, 101), "max_batch_len"),
        ("A batch of 2,000,000", batch("0", 2_000_000), "max_batch_len"),
    ]
}

/// The CPU time in microseconds and the peak memory, from a new process that must serve on.
fn refuse(rig: &mut Rig, mode: Mode, message: &Bulk, limit: &str) -> Result<[f64; 2]> {
    let workload = workloads::greet().on(Profile::Capped).depth(2);
    let cell = Cell::new(Library::Toolgrain.on(mode), workload);
    let (server, mut link) = rig.launch(&cell)?;
    rig.call_once(&cell, &mut link)?;
    let before = server.cpu_time()?;
    let reply: Value = serde_json::from_slice(&link.send_bulk(message)?)?;
    let cpu = server.cpu_time()? - before;
    let names_limit = reply["error"]["message"].as_str().is_some_and(|text| text.contains(limit));
    ensure!(names_limit, "expected a refusal that names {limit}, not {:.600}", reply.to_string());
    rig.call_once(&cell, &mut link).context("after the refusal")?;
    Ok([cpu.as_secs_f64() * 1e6, server.peak_mebibytes()?])
}

pub fn table(rig: &mut Rig) -> Result<String> {
    let mut lines = Vec::new();
    for (title, message, limit) in cases() {
        let mut line = vec![title.to_owned()];
        for mode in [Mode::Http, Mode::Stdio] {
            if message.chunked && !mode.is_http() {
                line.extend(["–", "–"].map(String::from));
                continue;
            }
            let figures = refuse(rig, mode, &message, limit);
            line.extend(figures.with_context(|| format!("{title}, on {mode}"))?.map(number));
        }
        lines.push(line);
    }
    let head = "Message | HTTP: CPU, µs | Peak memory, MiB | stdio: CPU, µs | Peak memory, MiB";
    Ok(report::table(head, lines))
}
