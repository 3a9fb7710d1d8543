//! An empty package that turns on the features of today's dependencies in another workspace.
//!
//! Cargo shares a compiled crate only if its features are equal. One feature less in `syn` would
//! make it compile nearly everything again.

use std::{collections::BTreeSet, fs, path::Path};

use anyhow::Result;

use crate::run::{cargo, output};

pub(super) const PACKAGE: &str = "todays-features";

pub(super) fn write_package(workspace: &Path) -> Result<()> {
    let mut list = cargo("tree --workspace --all-features --depth 1 --prefix none --no-dedupe");
    let list = output(list.args(["--color", "never", "--format", "{p}|{f}"]))?;
    let dependencies: BTreeSet<String> = list.lines().filter_map(dependency).collect();
    let manifest = format!(
        "[package]\nname = \"{PACKAGE}\"\nedition = \"2024\"\n\n\
         [lib]\npath = \"lib.rs\"\ntest = false\n\n\
         [dependencies]\n{}",
        String::from_iter(dependencies)
    );
    let package = workspace.join(PACKAGE);
    fs::create_dir(&package)?;
    fs::write(package.join("lib.rs"), "")?;
    Ok(fs::write(package.join("Cargo.toml"), manifest)?)
}

/// The manifest's line for `serde v1.0.1|derive,std`. Our own packages have a path, and get none.
fn dependency(line: &str) -> Option<String> {
    let (package, features) = line.split_once('|')?;
    let (name, version) = package.trim_end_matches(" (proc-macro)").split_once(" v")?;
    if version.contains(' ') {
        return None;
    }
    let features: Vec<_> = features.split_terminator(',').collect();
    // The key has the version, since a workspace may use two versions of one crate.
    let key = format!("{name}-{}", version.replace(['.', '+'], "-"));
    Some(format!(
        "{key} = {{ package = \"{name}\", version = \"={version}\", default-features = false, \
         features = {features:?} }}\n"
    ))
}
