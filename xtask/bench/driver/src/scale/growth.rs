//! Time and memory at one size, and at ten times that.

use anyhow::{Context, Result};
use workload::Mode::{self, Http, Stdio};
use workload::Profile::{HundredTools, TenThousandSchemas, ThousandSchemas, ThousandTools};

use crate::contestant::Library;
use crate::measure::{Effort, Figures, Rig};
use crate::report::{self, number};
use crate::rows::Cell;
use crate::workloads::Size::Times;
use crate::workloads::*;

/// Below this, a process's peak differs more from run to run than from size to size.
const LEAST_MEBIBYTES: f64 = 0.5;

/// Makes the workload at one or at ten times its size.
type Scaled = fn(usize) -> Workload;

/// The larger sizes are about the most that the default limits admit.
const CASES: [(&str, Mode, Scaled); 11] = [
    ("384 KiB of prose in and out", Http, |n| prose_both_ways(Times(6 * n))),
    ("The same on stdio", Stdio, |n| prose_both_ways(Times(6 * n))),
    ("4,000 objects in", Http, |n| objects_in(Times(4 * n))),
    ("4,000 objects out", Http, |n| objects_out(Times(4 * n))),
    ("4,000 objects repaired", Http, |n| repair(Times(4 * n))),
    ("700 objects with an error each", Http, |n| many_errors(700 * n)),
    ("4,000 unknown keys", Http, |n| unknown_keys(4000 * n)),
    ("4,000 errors in 8 kB", Http, |n| densest_errors(4000 * n)),
    ("200,000 errors in 400 kB", Http, |n| densest_errors(200_000 * n)),
    ("List of 100 tools", Http, |n| list(if n == 1 { HundredTools } else { ThousandTools })),
    ("Start-up with 1,000 distinct schemas", Http, |n| {
        start_up(if n == 1 { ThousandSchemas } else { TenThousandSchemas })
    }),
];

fn measure(rig: &mut Rig, title: &str, mode: Mode, scaled: Scaled) -> Result<Vec<String>> {
    eprintln!("Timing: {title}");
    let cell = |workload: Workload| Cell::new(Library::Toolgrain.on(mode), workload.depth(1));
    let mut cells = [greet(), scaled(1), scaled(10)].map(cell);
    rig.measure(title, &mut cells, Effort::GROWTH);
    let [idle, usual, tenfold] = cells.map(|cell| cell.figures.context("a measurement failed"));
    let (idle, sizes) = (idle?, [usual?, tenfold?]);

    let added = |figures: Figures| (figures.peak_mebibytes - idle.peak_mebibytes).max(0.0);
    let (time, memory) = (sizes.map(|figures| figures.cpu), sizes.map(added));
    let growth = |[usual, tenfold]: [f64; 2]| format!("{:.1}x", tenfold / usual);
    let memory_growth = if memory[0] < LEAST_MEBIBYTES { "–".into() } else { growth(memory) };
    Ok([
        &[title.into()][..],
        &time.map(number),
        &[growth(time)],
        &memory.map(number),
        &[memory_growth],
    ]
    .concat())
}

pub fn table(rig: &mut Rig) -> Result<String> {
    let lines = CASES.into_iter().map(|(title, mode, scaled)| measure(rig, title, mode, scaled));
    Ok(report::table(
        "Workload | CPU, µs | At ten times | Growth | Added memory, MiB | At ten times | Growth",
        lines.collect::<Result<Vec<_>>>()?,
    ))
}
