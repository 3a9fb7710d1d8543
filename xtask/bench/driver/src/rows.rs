//! The rows: which contestants meet on which workload, and Toolgrain's targets.

use std::rc::Rc;

use workload::{Mode, Profile};

use crate::contestant::{Contestant, Library};
use crate::measure::Figures;
use crate::workloads::Size::{Large, Small};
use crate::workloads::{self, Workload};

pub const MOUNTS: [Mode; 4] = [Mode::Http, Mode::Nested, Mode::Layer, Mode::Hyper];
const WIDE_SPEED_UP: f64 = 2.0;
/// Where the floor rules the speed-up out, a row may cost this many times the floor.
pub const OVER_FLOOR: f64 = 1.3;

#[derive(Clone, Copy, PartialEq)]
pub enum Table {
    /// With the least speed-up over the fastest peer.
    Headline(Mode, f64),
    /// Likewise, through each interface.
    Wide(f64),
    /// With the most that the first cell may be of the second.
    Ceiling(Metric, f64),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Metric {
    CpuTime,
    PeakMemory,
    IdleMemory,
}

/// Cells that are timed in interleaved rounds.
pub struct Row {
    /// For the command line.
    pub name: String,
    /// For the tables.
    pub title: String,
    pub table: Table,
    pub cells: Vec<Cell>,
}

pub struct Cell {
    pub contestant: Contestant,
    pub workload: Rc<Workload>,
    /// Empty until it has been measured with every answer right.
    pub figures: Option<Figures>,
}

impl Cell {
    pub fn new(contestant: Contestant, workload: impl Into<Rc<Workload>>) -> Self {
        Self { contestant, workload: workload.into(), figures: None }
    }
}

/// Every library that can serve the workload, in each of the modes.
fn field(workload: Workload, modes: &[Mode], floor: Option<Library>) -> Vec<Cell> {
    let workload = Rc::new(workload);
    let libraries = [Library::Toolgrain].into_iter().chain(Library::PEERS).chain(floor);
    libraries
        .flat_map(|library| modes.iter().map(move |mode| library.on(*mode)))
        .filter(|contestant| contestant.can_serve(&workload))
        .map(|contestant| Cell::new(contestant, workload.clone()))
        .collect()
}

fn headline() -> Vec<Row> {
    use workloads::*;
    let older = greet().with(Feature::OlderRevision);
    let workloads = [
        ("small-2026", "small call", greet(), 3.0, Some(3.0)),
        ("small-2025", "small call, 2025-06-18", older, 3.0, None),
        ("objects-in", "1,000 objects in", objects_in(Large), 2.0, Some(2.0)),
        ("objects-out", "1,000 objects out", objects_out(Large), 2.5, Some(2.0)),
        ("prose-out", "64 KiB of prose out", prose_out(Large), 2.0, Some(2.0)),
        ("prose-both", "64 KiB of prose in and out", prose_both_ways(Large), 1.5, Some(2.0)),
        ("tool-list", "list of 100 tools", list(Profile::HundredTools), 2.0, Some(2.0)),
    ];
    let rows_of = |(mode, transport)| {
        workloads.iter().filter_map(move |(name, title, workload, http, stdio)| {
            let target = if mode == Mode::Http { *http } else { (*stdio)? };
            Some(Row {
                name: format!("{mode}/{name}"),
                title: format!("{transport}, {title}"),
                table: Table::Headline(mode, target),
                cells: field(workload.clone(), &[mode], None),
            })
        })
    };
    [(Mode::Http, "HTTP"), (Mode::Stdio, "stdio")].into_iter().flat_map(rows_of).collect()
}

fn ceilings() -> [Row; 4] {
    let row = |name: &str, title: &str, table, pair: [(Library, Workload); 2]| {
        let cell = |(library, workload): (Library, _)| Cell::new(library.on(Mode::Http), workload);
        Row {
            name: format!("ceiling/{name}"),
            title: title.into(),
            table,
            cells: pair.map(cell).into(),
        }
    };
    let (call, ours) = (workloads::greet, Library::Toolgrain);
    [
        row(
            "bare-axum",
            "A small call, against a bare axum handler",
            Table::Ceiling(Metric::CpuTime, 1.35),
            [(ours, call()), (Library::BareAxum, call())],
        ),
        row(
            "jwt",
            "A small call with a repeated JWT, against one without",
            Table::Ceiling(Metric::CpuTime, 1.3),
            [(ours, call().on(Profile::Jwt)), (ours, call())],
        ),
        row(
            "login",
            "A small call with a repeated token of `toolgrain-login`, against one without",
            Table::Ceiling(Metric::CpuTime, 1.15),
            [(ours, call().on(Profile::Login)), (ours, call())],
        ),
        row(
            "memory",
            "Peak memory under 1,000 connections, against rmcp",
            Table::Ceiling(Metric::PeakMemory, 1.0),
            [(ours, call().depth(1000)), (Library::Rmcp, call().depth(1000))],
        ),
    ]
}

fn wide() -> Vec<Row> {
    use workloads::*;
    type Sized = fn(Size) -> Workload;
    let workloads: [(&str, &str, Sized); 20] = [
        ("orders", "Orders in and out", orders),
        ("image", "Image", image),
        ("non-ascii", "Non-ASCII text", non_ascii),
        ("argument-error", "Argument error", argument_error),
        ("repair", "Repaired call", repair),
        ("resource", "Resource read", resource),
        ("template", "One of 1,000 templates", template),
        ("prompt", "Prompt", prompt),
        ("progress", "Progress", progress),
        ("question", "A question's round trip", question),
        ("jwt-repeated", "Repeated JWT", |size| orders(size).on(Profile::Jwt)),
        ("jwt-fresh", "Fresh JWTs", |size| {
            orders(size).on(Profile::Jwt).with(Feature::FreshTokens)
        }),
        ("layers", "Three layers", |size| orders(size).on(Profile::Layers)),
        ("tracing", "Tracing on", |size| orders(size).on(Profile::Tracing)),
        ("rate-limit", "A rate limit", |size| orders(size).on(Profile::RateLimited)),
        ("search", "Search", search),
        ("found-call", "A call through the search", found_call),
        ("skills", "List of skills", skill_list),
        ("view", "View", view),
        ("serial", "One call at a time", |size| orders(size).depth(1)),
    ];
    let modes = [&MOUNTS[..], &[Mode::Stdio, Mode::Handle]].concat();
    let row = |name, title, workload, target| Row {
        name,
        title,
        table: Table::Wide(target),
        cells: field(workload, &modes, Some(Library::Floor)),
    };
    let mut rows = Vec::new();
    for (name, title, workload) in workloads {
        for (size, word) in [(Small, "small"), (Large, "large")] {
            rows.push(row(
                format!("wide/{name}/{word}"),
                format!("{title}, {word}"),
                workload(size),
                WIDE_SPEED_UP,
            ));
        }
    }
    rows.push(row(
        "wide/start-up".into(),
        "Start-up with 1,000 tools".into(),
        start_up(Profile::ThousandTools),
        1.2,
    ));
    rows
}

/// As most users run a server: under `#[tokio::main]`, nested in an app that `axum::serve` runs.
fn on_workers() -> Vec<Row> {
    use workloads::*;
    let workloads = [
        ("small", "small call", greet()),
        ("orders", "250 orders in and out", orders(Large)),
        ("prose-out", "64 KiB of prose out", prose_out(Large)),
    ];
    let row = |(name, title, workload): (&str, &str, Workload)| {
        let mut cells = field(
            workload.on_workers(),
            &[Mode::Nested, Mode::Http, Mode::Stdio],
            Some(Library::Floor),
        );
        cells.retain(|cell| cell.contestant != Library::Toolgrain.on(Mode::Http));
        Row {
            name: format!("workers/{name}"),
            title: format!("Two workers: {title}"),
            table: Table::Wide(WIDE_SPEED_UP),
            cells,
        }
    };
    workloads.map(row).into()
}

pub fn all() -> Vec<Row> {
    headline().into_iter().chain(ceilings()).chain(wide()).chain(on_workers()).collect()
}
