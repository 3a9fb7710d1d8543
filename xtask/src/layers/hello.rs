//! `hello` pulls no more crates than it did in the release.

use std::{collections::BTreeSet, path::Path, process::Command};

use anyhow::{Context, Result};

use crate::run::{cargo, output, root, run};

const RELEASED: &str = "de596f22941c66b42d6b84556477325382b1f2ef";

/// The count depends on the host's target, so the release is counted anew each time.
pub(super) fn fault() -> Result<Option<String>> {
    let checkout = tempfile::tempdir()?;
    let archive = checkout.path().join("released.tar");
    run(Command::new("git").current_dir(root()).args(["archive", RELEASED, "-o"]).arg(&archive))
        .context("the clone lacks the released commit; `git fetch --unshallow` brings it")?;
    run(Command::new("tar").arg("-xf").arg(archive).current_dir(&checkout))?;

    let (released, today) = (tree(checkout.path())?, tree(root())?);
    let (released, today) = (crates(&released), crates(&today));
    println!("hello pulls {} crates, and pulled {} in the release.", today.len(), released.len());
    Ok(growth(&released, &today))
}

fn tree(workspace: &Path) -> Result<String> {
    let mut list = cargo("tree --locked --edges normal --prefix none --package hello");
    output(list.current_dir(workspace))
}

/// The name and version of each crate below the first. Two versions are compiled as two crates.
fn crates(tree: &str) -> BTreeSet<&str> {
    tree.lines().skip(1).filter_map(|line| line.split(" (").next()).collect()
}

fn growth(released: &BTreeSet<&str>, today: &BTreeSet<&str>) -> Option<String> {
    let new: Vec<_> = today.difference(released).copied().collect();
    (today.len() > released.len())
        .then(|| format!("hello pulls more crates than in the release; new: {}", new.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::{crates, growth};

    #[test]
    fn one_more_crate_fails_and_an_exchange_does_not() {
        let released = crates("hello v0.0.0 (/a)\nsyn v2.0.0\nlog v0.4.0\nsyn v2.0.0 (*)\n");
        assert_eq!(released.len(), 2);
        assert_eq!(growth(&released, &crates("hello v0.0.0\nsyn v2.0.0\nitoa v1.0.0\n")), None);
        let more = crates("hello v0.0.0\nsyn v2.0.0\nsyn v3.0.0\nlog v0.4.0\n");
        assert!(growth(&released, &more).unwrap().ends_with("new: syn v3.0.0"));
    }
}
