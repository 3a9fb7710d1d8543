//! What a user pays to adopt a library: the crates, the clean build and the binary of its hello programs.

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::cargo::{Package, in_bench, in_repository};
use crate::report::{self, number};

struct Hello {
    name: &'static str,
    transport: &'static str,
    library: &'static str,
    package: Package,
}

fn hellos() -> [Hello; 4] {
    let ours = |name: &str| Package { workspace: in_repository(""), name: name.into() };
    let theirs = |name: &str| Package { workspace: in_bench(""), name: name.into() };
    [
        ("toolgrain-http", "HTTP", "toolgrain-core", ours("hello")),
        ("rmcp-http", "HTTP", "rmcp", theirs("rmcp-hello")),
        ("toolgrain-stdio", "stdio", "toolgrain-core", ours("hello-stdio")),
        ("rmcp-stdio", "stdio", "rmcp", theirs("rmcp-hello-stdio")),
    ]
    .map(|(name, transport, library, package)| Hello { name, transport, library, package })
}

fn cpu_seconds_of_children() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_milliseconds() as f64 / 1e3)
}

impl Hello {
    /// Where its last line of the table is kept.
    fn record(&self) -> PathBuf {
        in_bench("target/adoption").join(self.name).with_extension("json")
    }

    fn measure(&self) -> Result<Vec<String>> {
        eprintln!("Building {} from nothing", self.name);
        // This also downloads the crates, which the build's time should not include.
        let crates = self.package.dependencies()?.len();
        let target = self.record().with_extension("build");
        if target.exists() {
            fs::remove_dir_all(&target)?;
        }
        let (started, cpu_before) = (Instant::now(), cpu_seconds_of_children()?);
        self.package.build(&target)?;
        let (wall, cpu) =
            (started.elapsed().as_secs_f64(), cpu_seconds_of_children()? - cpu_before);
        let bytes = fs::metadata(target.join("release").join(&self.package.name))?.len();
        fs::remove_dir_all(&target)?;
        let names =
            [self.transport.into(), self.package.version_of(self.library)?, crates.to_string()];
        Ok([names, [cpu, wall, bytes as f64 / 1024.0].map(number)].concat())
    }
}

pub fn run(word: &str, write: bool) -> Result<()> {
    let hellos = hellos();
    ensure!(hellos.iter().any(|hello| hello.name.contains(word)), "no program's name has `{word}`");
    let mut lines = Vec::new();
    for hello in hellos {
        if hello.name.contains(word) {
            let line = serde_json::to_vec(&hello.measure()?)?;
            fs::write(hello.record(), line)?;
        }
        if write || hello.record().exists() {
            let record = fs::read(hello.record())
                .with_context(|| format!("{} has not been measured", hello.name))?;
            lines.push(serde_json::from_slice(&record)?);
        }
    }
    let table = report::table(
        "Hello | Library | Crates | Build, CPU seconds | Build, seconds | Binary, KiB",
        lines,
    );
    print!("{table}");
    if write {
        report::replace("adoption", &format!("{table}\nMeasured on {}.\n", report::hardware()?))?;
    }
    Ok(())
}
