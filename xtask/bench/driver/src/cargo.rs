//! Where things are, and how to ask cargo about them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// A path inside the benchmark's workspace.
pub fn in_bench(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub fn in_repository(path: &str) -> PathBuf {
    in_bench("../..").join(path)
}

pub fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("running {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

/// Builds a published program with its own lock file, unless that version is there already. No
/// workspace has it, so no check has to compile it.
pub fn install(name: &str, version: &str, root: &Path) -> Result<()> {
    let mut command = Command::new(env!("CARGO"));
    command.args(["install", "--quiet", "--locked", name, "--version", version]);
    output(command.arg("--root").arg(root).arg("--target-dir").arg(root.join("build"))).map(drop)
}

/// Always one package at a time, since cargo would give two the union of their features.
pub struct Package {
    pub workspace: PathBuf,
    pub name: String,
}

impl Package {
    fn cargo(&self, task: &str) -> Command {
        let mut command = Command::new(env!("CARGO"));
        command.current_dir(&self.workspace).args([task, "--package", &self.name]);
        command
    }

    pub fn build(&self, target: &Path) -> Result<()> {
        output(self.cargo("build").args(["--release", "--quiet", "--target-dir"]).arg(target))
            .map(drop)
    }

    /// `NAME VERSION` of every crate that is compiled for this one.
    pub fn dependencies(&self) -> Result<BTreeSet<String>> {
        let tree = output(self.cargo("tree").args(["--edges", "no-dev", "--prefix", "none"]))?;
        let name_and_version = |line: &str| line.split(" (").next().map(|it| it.replace(" v", " "));
        Ok(tree.lines().skip(1).filter_map(name_and_version).collect())
    }

    /// `NAME VERSION` of one dependency.
    pub fn version_of(&self, name: &str) -> Result<String> {
        let found = self.dependencies()?.into_iter().find(|it| it.split(' ').next() == Some(name));
        found.with_context(|| format!("{} does not depend on {name}", self.name))
    }
}
