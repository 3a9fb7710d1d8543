//! The tests in `xtask/clients`, which drive the examples with clients that are not ours.

use std::process::Command;

use anyhow::Result;

use crate::run::{cargo, root, run, target_directory};

pub(crate) fn test(script: &str) -> Result<()> {
    // With the features of `cargo test`, so that the two share their build.
    run(&mut cargo("build --workspace --all-features --bins --tests"))?;
    run(npm().args(["ci", "--no-audit", "--no-fund"]))?;
    run(npm().args(["run", script]).env("TOOLGRAIN_BIN", target_directory()?.join("debug")))
}

fn npm() -> Command {
    let mut command = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
    command.current_dir(root().join("xtask/clients"));
    command
}
