//! Holds the layers: between the crates, inside core, and in what a first program has to compile.

mod crates;
mod hello;
mod modules;
mod paths;

use anyhow::{Result, ensure};

use crate::run::root;

pub(crate) fn check() -> Result<()> {
    let mut faults = crates::faults()?;
    faults.extend(modules::faults(&root().join("crates/toolgrain-core/src"))?);
    faults.extend(hello::fault()?);
    ensure!(faults.is_empty(), "the layers are broken:\n{}", faults.join("\n"));
    println!("The layers hold.");
    Ok(())
}
