//! `hello` pulls no more crates than it did in the release.

use std::{collections::BTreeSet, path::Path};

use anyhow::Result;

use crate::{
    released::checkout::unpack,
    run::{cargo, output, root},
};

/// The count depends on the host's target, so the release is counted anew each time.
pub(super) fn fault() -> Result<Option<String>> {
    let checkout = tempfile::tempdir()?;
    let released = checkout.path().join("released");
    unpack(&released)?;

    let (released, today) = (tree(&released)?, tree(root())?);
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
