//! The snippets of the released README and manual, which its `toolgrain-tests` has as doctests.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};

use super::VERSION;
use crate::run::root;

/// A snippet that still compiles, and that by design no longer runs as it did.
struct Changed {
    page: &'static str,
    /// Text that only this snippet of the page has.
    code: &'static str,
    /// Words of the changelog's upgrade step for it.
    upgrade_step: &'static str,
}

const ONLY_COMPILED: [Changed; 1] = [
    // A protected server asks a 2025-06-18 client a question, which no deployment can do.
    Changed {
        page: "docs/testing.md",
        code: ".revision(Revision::V2025_06_18)",
        upgrade_step: "`testing::Client`",
    },
];

pub(super) fn prepare(tree: &Path) -> Result<()> {
    // The release's own tests are no programs of users, and some assert what has been fixed since.
    let package = tree.join("crates/toolgrain-tests");
    fs::remove_dir_all(package.join("tests"))?;
    fs::remove_dir_all(package.join("src/bin"))?;
    fs::write(package.join("src/lib.rs"), "//! The snippets.\n#[cfg(doctest)]\nmod docs;\n")?;

    let changelog = fs::read_to_string(root().join("CHANGELOG.md"))?;
    let since_release = changelog.split_once(&format!("\n## {VERSION}")).map(|(newer, _)| newer);
    let since_release = since_release.with_context(|| format!("the changelog lacks {VERSION}"))?;
    for Changed { page, code, upgrade_step } in ONLY_COMPILED {
        ensure!(
            since_release.contains(upgrade_step),
            "a snippet of the released {page} no longer runs, so the changelog needs an upgrade \
             step that names {upgrade_step}"
        );
        let mut text = fs::read_to_string(tree.join(page))?;
        ensure!(text.matches(code).count() == 1, "the released {page} must have `{code}` once");
        let before_code = text.split(code).next().unwrap_or_default();
        let fence = before_code.rfind("```rust").context("the code is in no snippet")?;
        text.insert_str(fence + "```rust".len(), ",no_run");
        fs::write(tree.join(page), text)?;
    }
    Ok(())
}
