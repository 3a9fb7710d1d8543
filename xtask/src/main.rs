//! The project's chores.

mod clients;
mod layers;
mod openapi;
mod package;
mod program;
mod released;
mod run;

use anyhow::{Result, bail};

use run::{cargo, run};

const USAGE: &str = "\
Usage: cargo xtask <task> [arguments]

Tests against outside clients (they need Node 22.19 or later):
  interop       The official TypeScript clients, in every revision, and sign-in
  conformance   The protocol's conformance suite
  cluster       Three replicas behind nginx
  browser       CORS, from a page in Chromium

Checks:
  layers        The order of the crates and of core's modules, and what `hello` pulls
  package       Builds the README's program from the packaged crates, and from git
  released      The last release's examples, snippets and stored data, on today's code
  openapi       Every tool of each OpenAPI document in a folder, against openapi-core; by default
                the project's own documents. `--lint` checks its scripts (needs Python 3.11)

Measurements:
  bench         Toolgrain beside other libraries; see `bench --help`
  soak          A million calls, and each limit under strain; see `soak --help`
  fuzz          Each fuzz target, or those named, for five minutes (needs cargo-fuzz)";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some((task, rest)) = arguments.split_first() else { bail!(USAGE) };
    match task.as_str() {
        "interop" | "conformance" | "cluster" | "browser" => clients::test(task),
        "layers" => layers::check(),
        "openapi" => openapi::check(rest),
        "package" => package::check(),
        "released" => released::check(),
        "bench" => {
            run(cargo("run --release --manifest-path xtask/bench/Cargo.toml -p bench --")
                .args(rest))
        }
        "soak" => run(cargo("run --release -p soak --").args(rest)),
        "fuzz" => fuzz(rest),
        _ => bail!(USAGE),
    }
}

fn fuzz(named: &[String]) -> Result<()> {
    let all = run::output(&mut cargo("fuzz list --fuzz-dir xtask/fuzz"))?;
    let targets: Vec<&str> = match named {
        [] => all.lines().collect(),
        named => named.iter().map(String::as_str).collect(),
    };
    // No sanitizer: there is no `unsafe` to check, and so it runs on stable Rust.
    targets.into_iter().try_for_each(|target| {
        run(cargo("fuzz run --fuzz-dir xtask/fuzz --sanitizer none").arg(target).args([
            "--",
            "-max_total_time=300",
            "-timeout=10",
            "-dict=xtask/fuzz/words.dict",
        ]))
    })
}
