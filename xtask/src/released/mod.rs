//! Holds today's code to the last release: its programs still build, and what it stored still opens.

pub(crate) mod checkout;
mod features;
mod snippets;
mod stored;

use std::fs;

use anyhow::Result;

use self::{checkout::Checkout, stored::Programs};
use crate::run::{cargo, root, run, target_directory};

const VERSION: &str = "0.1.0";
const COMMIT: &str = "de596f22941c66b42d6b84556477325382b1f2ef";

pub(crate) fn check() -> Result<()> {
    programs_still_build()?;
    stored_data_still_opens()?;
    println!("The examples, snippets and stored data of {VERSION} work with today's code.");
    Ok(())
}

fn programs_still_build() -> Result<()> {
    let checkout = Checkout::on_todays_crates()?;
    snippets::prepare(&checkout.tree)?;
    run(&mut checkout.cargo("build --workspace --all-features --bins --tests"))?;
    run(&mut checkout.cargo("test --workspace --all-features --doc"))
}

fn stored_data_still_opens() -> Result<()> {
    let checkout = Checkout::as_released()?;
    // That package has all that the program needs.
    let examples = checkout.tree.join("crates/toolgrain-tests/examples");
    fs::create_dir(&examples)?;
    fs::copy(root().join("xtask/examples/tickets.rs"), examples.join("tickets.rs"))?;

    // With the features of `cargo test`, so that they share its build.
    let build = "build --workspace --all-features --bin notes --example tickets";
    run(&mut checkout.cargo(build))?;
    run(cargo(build).args(["--example", "provider"]))?;
    stored::check(&Programs(checkout.programs()), &Programs(target_directory()?.join("debug")))
}
