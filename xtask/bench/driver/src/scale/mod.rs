//! Toolgrain alone, on large input: how its costs grow, and what it takes to refuse too much.

mod growth;
mod refusals;

use anyhow::Result;

use crate::measure::Rig;
use crate::report;

pub fn run(write: bool) -> Result<()> {
    let hardware = report::hardware()?;
    let mut rig = Rig::new()?;
    let growth = growth::table(&mut rig)?;
    println!("{growth}");
    let refusals = refusals::table(&mut rig)?;
    print!("{refusals}");
    if write {
        report::replace("growth", &format!("{growth}\nMeasured on {hardware}.\n"))?;
        report::replace("refusals", &refusals)?;
    }
    Ok(())
}
