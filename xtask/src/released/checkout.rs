//! The released commit, as a workspace that shares the compiled dependencies of today's.
//!
//! Cargo knows a package by its name, its version and its path within the workspace, and then
//! trusts the files' times. So the released files lie one folder down, where none can pass for
//! today's. The programs go to a target directory of their own, where they replace none of today's.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use super::{COMMIT, features};
use crate::run::{LIBRARIES, cargo, root, run, target_directory};

pub(super) struct Checkout {
    /// The released files.
    pub(super) tree: PathBuf,
    workspace: PathBuf,
    shared_target: PathBuf,
}

impl Checkout {
    pub(super) fn as_released() -> Result<Self> {
        Self::new("as-released", |_, _| Ok(()))
    }

    pub(super) fn on_todays_crates() -> Result<Self> {
        Self::new("on-todays-crates", |tree, manifest| {
            for name in LIBRARIES {
                let folder = tree.join("crates").join(name);
                // A crate that is newer than the release has nothing to replace.
                if !folder.exists() {
                    continue;
                }
                fs::remove_dir_all(folder)?;
                let released =
                    manifest.lines().find(|line| line.starts_with(&format!("{name} = ")));
                let released = released.with_context(|| format!("the release has no {name}"))?;
                let path = root().join("crates").join(name);
                *manifest = manifest.replace(released, &format!("{name} = {{ path = {path:?} }}"));
            }
            Ok(())
        })
    }

    fn new(name: &str, adapt: fn(&Path, &mut String) -> Result<()>) -> Result<Self> {
        let shared_target = target_directory()?;
        let workspace = shared_target.join("released").join(name);
        if workspace.exists() {
            fs::remove_dir_all(&workspace)?;
        }
        let folder = format!("{name}-{COMMIT:.7}");
        let tree = workspace.join(&folder);
        unpack(&tree)?;

        features::write_package(&workspace)?;
        let released = fs::read_to_string(tree.join("Cargo.toml"))?;
        fs::remove_file(tree.join("Cargo.toml"))?;
        let shared =
            released.find("[workspace.package]").context("the release has no workspace")?;
        let shared = released[shared..].replace("\"crates/", &format!("\"{folder}/crates/"));
        let members =
            [features::PACKAGE, &format!("{folder}/crates/*"), &format!("{folder}/examples/*")];
        let mut manifest =
            format!("[workspace]\nresolver = \"3\"\nmembers = {members:?}\n\n{shared}");
        adapt(&tree, &mut manifest)?;
        fs::write(workspace.join("Cargo.toml"), manifest)?;
        // The versions that today's workspace has built.
        fs::copy(root().join("Cargo.lock"), workspace.join("Cargo.lock"))?;
        Ok(Self { tree, workspace, shared_target })
    }

    pub(super) fn cargo(&self, words: &str) -> Command {
        let mut command = cargo(words);
        command.current_dir(&self.workspace);
        command.env("CARGO_BUILD_BUILD_DIR", &self.shared_target);
        command.env("CARGO_TARGET_DIR", self.workspace.join("target"));
        command
    }

    /// Where a build puts its programs.
    pub(super) fn programs(&self) -> PathBuf {
        self.workspace.join("target/debug")
    }
}

/// The files get the commit's time, so a second run need not compile them again.
pub(crate) fn unpack(tree: &Path) -> Result<()> {
    fs::create_dir_all(tree)?;
    let archive = tree.with_extension("tar");
    let mut git = Command::new("git");
    run(git.current_dir(root()).args(["archive", COMMIT, "--output"]).arg(&archive))
        .context("the clone lacks the released commit; `git fetch --unshallow` brings it")?;
    run(Command::new("tar").arg("-xf").arg(archive).current_dir(tree))
}
