//! The tables of the docs.

use workload::Mode;

use super::page::{number, table};
use super::ratio::Ratio;
use crate::contestant::Library::{self, Floor, Rmcp, Toolgrain, TowerMcp, Turbomcp};
use crate::measure::Figures;
use crate::rows::{MOUNTS, Metric, Row, Table};

pub const NOT_AVAILABLE: &str = "–";

pub(super) fn numbers(figures: Figures) -> [String; 5] {
    [figures.cpu, figures.calls_per_second, figures.p50, figures.p99, figures.peak_mebibytes]
        .map(number)
}

fn measured(value: Option<f64>) -> String {
    value.map_or("failed".into(), number)
}

fn cpu(row: &Row, library: Library, mode: Mode) -> String {
    let cell = row.cells.iter().find(|cell| cell.contestant == library.on(mode));
    cell.map_or(NOT_AVAILABLE.into(), |cell| measured(Metric::CpuTime.of(cell)))
}

fn judged(ratio: Option<Ratio>) -> [String; 3] {
    match ratio {
        Some(ratio) => [ratio.to_string(), format!("{}x", ratio.target), ratio.verdict().into()],
        None => [NOT_AVAILABLE; 3].map(String::from),
    }
}

pub fn flagged(ratio: Option<Ratio>) -> String {
    match ratio {
        Some(ratio @ Ratio { over_floor: Some(over), .. }) => {
            format!("{ratio} ({over:.2}x the floor)")
        }
        Some(ratio) if ratio.met => ratio.to_string(),
        Some(ratio) => format!("**{ratio}, missed**"),
        None => NOT_AVAILABLE.into(),
    }
}

/// A table with a line for each row that `cells` has something to say about.
fn by_row(rows: &[Row], head: &str, cells: impl Fn(&Row) -> Option<Vec<String>>) -> String {
    table(head, rows.iter().filter_map(|row| Some([vec![row.title.clone()], cells(row)?].concat())))
}

pub fn headline(rows: &[Row]) -> String {
    by_row(
        rows,
        "Workload | Toolgrain, µs | rmcp, µs | tower-mcp, µs | turbomcp, µs | Speed-up | At least | Result",
        |row| {
            let Table::Headline(mode, target) = row.table else {
                return None;
            };
            let times =
                [Toolgrain, Rmcp, TowerMcp, Turbomcp].map(|library| cpu(row, library, mode));
            Some([&times[..], &judged(row.speed_up(&[mode], target))].concat())
        },
    )
}

pub fn ceilings(rows: &[Row]) -> String {
    by_row(rows, "Over HTTP | Toolgrain | Against | Ratio | At most | Result", |row| {
        let Table::Ceiling(metric, _) = row.table else {
            return None;
        };
        Some(with_units(row, metric).chain(judged(row.ceiling())).collect())
    })
}

/// For rows of two cells each.
pub fn pairs(rows: &[Row]) -> String {
    by_row(rows, "Workload | Toolgrain | Against | Ratio | Target", |row| {
        let (metric, bound, meaning) = match row.table {
            Table::Ceiling(metric, _) => (metric, "at most", "as much"),
            _ => (Metric::CpuTime, "at least", "as fast"),
        };
        let (_, ratio) = row.ratios().pop()?;
        let verdict = if ratio.met { "met" } else { "**missed**" };
        let judged =
            [format!("{ratio} {meaning}"), format!("{bound} {}x: {verdict}", ratio.target)];
        Some(with_units(row, metric).chain(judged).collect())
    })
}

fn with_units(row: &Row, metric: Metric) -> impl Iterator<Item = String> {
    let unit = if metric == Metric::CpuTime { "µs" } else { "MiB" };
    row.cells.iter().map(move |cell| format!("{} {unit}", measured(metric.of(cell))))
}

pub fn latency(rows: &[Row]) -> String {
    let mut lines = Vec::new();
    for row in rows.iter().filter(|row| matches!(row.table, Table::Headline(..))) {
        let mut title = row.title.clone();
        for cell in &row.cells {
            let Some([_cpu, rest @ ..]) = cell.figures.map(numbers) else {
                continue;
            };
            let names = [std::mem::take(&mut title), cell.contestant.library.name().into()];
            lines.push([&names[..], &rest].concat());
        }
    }
    table("Workload | Library | Calls/s | p50, µs | p99, µs | Peak memory, MiB", lines)
}

pub fn wide_http(rows: &[Row]) -> String {
    let head = "Workload | Managed | Nested | `McpLayer` | `HttpHandler` | rmcp | tower-mcp | turbomcp | Floor | Speed-up";
    by_row(rows, head, |row| {
        let Table::Wide(target) = row.table else { return None };
        let [(_, speed_up), ..] = row.wide_ratios(target);
        let ours = MOUNTS.map(|mode| cpu(row, Toolgrain, mode));
        let others = [Rmcp, TowerMcp, Turbomcp, Floor].map(|other| cpu(row, other, Mode::Http));
        Some([&ours[..], &others, &[flagged(speed_up)]].concat())
    })
}

pub fn wide_direct(rows: &[Row]) -> String {
    let head = "Workload | stdio | rmcp | tower-mcp | turbomcp | Floor | Speed-up | `handle` | tower-mcp | Speed-up";
    by_row(rows, head, |row| {
        let Table::Wide(target) = row.table else { return None };
        let [_, (_, stdio), (_, handle)] = row.wide_ratios(target);
        let piped = [Toolgrain, Rmcp, TowerMcp, Turbomcp, Floor]
            .map(|library| cpu(row, library, Mode::Stdio));
        let direct = [Toolgrain, TowerMcp].map(|library| cpu(row, library, Mode::Handle));
        Some([&piped[..], &[flagged(stdio)], &direct, &[flagged(handle)]].concat())
    })
}
