//! The figures as lines on the console, and as the tables and the chart of the docs.

mod chart;
mod page;
mod ratio;
mod tables;

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use workload::Mode;

pub use self::page::{number, replace, table};
pub use self::ratio::Ratio;
pub use self::tables::{NOT_AVAILABLE, flagged, pairs};
use crate::cargo::{self, in_repository};
use crate::contestant::Library;
use crate::rows::Row;

pub fn print(row: &Row) {
    println!(
        "{:30}{:>9}{:>7}{:>9}{:>9}{:>9}{:>7}",
        row.name, "CPU µs", "noise", "calls/s", "p50 µs", "p99 µs", "MiB"
    );
    for cell in &row.cells {
        let Some(figures) = cell.figures else {
            continue;
        };
        let [cpu, rate, p50, p99, memory] = tables::numbers(figures);
        let noise = figures.noise * 100.0;
        // The load's clock would time the pipe that feeds the direct calls.
        let [rate, p50, p99] = if cell.contestant.mode == Mode::Handle {
            Default::default()
        } else {
            [rate, p50, p99]
        };
        println!(
            "  {:28}{cpu:>9}{noise:>6.0}%{rate:>9}{p50:>9}{p99:>9}{memory:>7}",
            cell.contestant
        );
    }
    let judged =
        row.ratios().into_iter().map(|(name, it)| format!("{name} {it} ({})", it.verdict()));
    println!("  {}\n", judged.collect::<Vec<_>>().join(", "));
}

/// The ratios that miss their targets, worst first.
pub fn print_misses(rows: &[Row]) {
    let of_row = |row: &Row| {
        let label = |name| format!("{} {name}", row.name);
        row.ratios().into_iter().map(|(name, ratio)| (label(name), ratio)).collect::<Vec<_>>()
    };
    let mut ratios: Vec<_> = rows.iter().flat_map(of_row).collect();
    let total = ratios.len();
    ratios.retain(|(_, ratio)| !ratio.met);
    ratios.sort_by(|(_, a), (_, b)| b.distance().total_cmp(&a.distance()));
    println!("{} of {total} targets are met.", total - ratios.len());
    for (label, ratio) in ratios {
        println!("  {label:40}{ratio} against {}x", ratio.target);
    }
}

/// The hardware and the compiler, as a phrase.
pub fn hardware() -> Result<String> {
    let cpus = fs::read_to_string("/proc/cpuinfo")?;
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let model = model.map_or(std::env::consts::ARCH, |(_, model)| model);
    let cores = std::thread::available_parallelism()?;
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let kernel = kernel.split(['-', '+', '\n']).next().unwrap_or_default();
    let rustc = cargo::output(Command::new("rustc").arg("--version"))?;
    let rustc = rustc.split(" (").next().unwrap_or_default();
    Ok(format!("{model} ({cores} cores), Linux {kernel}, {rustc}"))
}

pub fn machine() -> Result<String> {
    let mut versions = vec![Library::Toolgrain.package().version_of("toolgrain-core")?];
    for peer in Library::PEERS {
        versions.push(peer.package().version_of(peer.name())?);
    }
    for shared in ["tokio", "hyper", "axum"] {
        versions.push(Library::Floor.package().version_of(shared)?);
    }
    Ok(format!("Measured on {}, with {}.\n", hardware()?, versions.join(", ")))
}

pub fn write(rows: &[Row], machine: &str) -> Result<()> {
    fs::write(in_repository("docs/performance.svg"), chart::draw(rows))
        .context("writing the chart")?;
    replace(
        "chart",
        "![How many times less CPU time Toolgrain takes than the fastest peer](performance.svg)\n",
    )?;
    replace("machine", machine)?;
    replace("headline", &tables::headline(rows))?;
    replace("ceilings", &tables::ceilings(rows))?;
    replace("latency", &tables::latency(rows))?;
    replace("wide-http", &tables::wide_http(rows))?;
    replace("wide-direct", &tables::wide_direct(rows))
}
