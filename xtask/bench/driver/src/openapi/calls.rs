//! Calls of an API's operations: through a gateway, and in process.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use workload::fixtures::{self, MANY_ITEMS};
use workload::{Mode, Profile};

use crate::contestant::Library::{self, Openapi, RmcpOpenapi};
use crate::load::Expected;
use crate::measure::{Effort, Rig};
use crate::report;
use crate::rows::{Cell, Metric, Row, Table};
use crate::workloads::Size::{self, Large, Small};
use crate::workloads::{Feature, Workload};

/// How the name of each row begins.
pub const PREFIX: &str = "openapi/";
const GATEWAY_SPEED_UP: f64 = 2.0;
const IN_PROCESS_CEILING: f64 = 1.5;
/// These take 50 KiB, which is under the 64 KiB at which a result is cut.
const ITEMS_OUT: usize = 640;

/// The ways to speak to a gateway over HTTP: a name, a title, and what the workload needs for it.
const PROTOCOLS: [(&str, &str, Profile, Feature); 3] = [
    ("2026", "2026-07-28", Profile::Plain, Feature::None),
    ("2025", "2025-11-25", Profile::Plain, Feature::NoSession),
    ("session", "in a session", Profile::Sessions, Feature::InSession),
];

struct Call {
    name: &'static str,
    title: &'static str,
    size: Size,
    operation: &'static str,
    arguments: Value,
    has_body: bool,
    reply: Value,
}

impl Call {
    fn get(name: &'static str, title: &'static str, size: Size) -> Self {
        let count = size.pick(1, ITEMS_OUT);
        let arguments = json!({"shelf": "north", "count": count});
        let reply = json!({"shelf": "north", "items": fixtures::items(count).items});
        Self { name, title, size, operation: "list_items", arguments, has_body: false, reply }
    }

    fn post(name: &'static str, title: &'static str, size: Size) -> Self {
        let items = fixtures::items(size.pick(1, MANY_ITEMS));
        let (arguments, reply) = (json!(items), json!({"total": items.total()}));
        Self { name, title, size, operation: "add_up", arguments, has_body: true, reply }
    }

    fn all() -> [Self; 4] {
        [
            Self::get("get", "Small GET", Small),
            Self::post("post", "Small POST", Small),
            Self::get("large-out", "50 KiB out", Large),
            Self::post("large-in", "1,000 objects in", Large),
        ]
    }

    /// To the tool that is named after the operation, with this ending.
    fn workload(&self, library: Library, ending: &str) -> Workload {
        let (mut arguments, mut reply) = (self.arguments.clone(), self.reply.clone());
        // The peer wraps both bodies.
        if library == RmcpOpenapi {
            reply = json!({"status": 200, "body": reply});
            if self.has_body {
                arguments = json!({"request_body": arguments});
            }
        }
        let tool = format!("{}{ending}", self.operation);
        self.size.call(&tool, arguments, Expected::Structured(reply))
    }

    fn through_gateways(&self) -> [Row; PROTOCOLS.len()] {
        PROTOCOLS.map(|(name, title, profile, feature)| {
            let workload = |library| self.workload(library, "").on(profile).with(feature);
            Row {
                name: format!("{PREFIX}gateway/{}/{name}", self.name),
                title: format!("{}, {title}", self.title),
                table: Table::Headline(Mode::Http, GATEWAY_SPEED_UP),
                cells: Library::GATEWAYS
                    .map(|it| Cell::new(it.on(Mode::Http), workload(it)))
                    .into(),
            }
        })
    }

    fn in_process(&self, mode: Mode, name: &str, title: &str, ending: &str) -> Row {
        let cell = |ending| Cell::new(Openapi.on(mode), self.workload(Openapi, ending));
        Row {
            name: format!("{PREFIX}in-process/{}/{name}", self.name),
            title: format!("{}, {title}", self.title),
            table: Table::Ceiling(Metric::CpuTime, IN_PROCESS_CEILING),
            cells: [ending, "_by_hand"].map(cell).into(),
        }
    }
}

fn in_process_rows() -> Vec<Row> {
    let ways = [
        (Mode::Nested, "http", "HTTP", ""),
        (Mode::Nested, "schema", "HTTP, with `output_schema`", "_with_schema"),
        (Mode::Stdio, "stdio", "stdio", ""),
    ];
    let rows = |(mode, name, title, ending)| {
        Call::all().map(|call| call.in_process(mode, name, title, ending))
    };
    ways.into_iter().flat_map(rows).collect()
}

pub fn rows() -> Vec<Row> {
    Call::all().iter().flat_map(Call::through_gateways).chain(in_process_rows()).collect()
}

fn measure(rig: &mut Rig, rows: &mut [Row]) -> Result<()> {
    for row in rows {
        rig.measure(&row.name, &mut row.cells, Effort::new(row.table, false));
        ensure!(row.cells.iter().all(|cell| cell.figures.is_some()), "{} failed", row.name);
        report::print(row);
    }
    Ok(())
}

/// Each call in the protocol that costs the peer least.
pub fn gateway_table(rig: &mut Rig) -> Result<String> {
    let of_peer = |row: &Row| Metric::CpuTime.of(&row.cells[1]).unwrap_or(f64::INFINITY);
    let mut chosen = Vec::new();
    for call in Call::all() {
        let mut rows = call.through_gateways();
        measure(rig, &mut rows)?;
        chosen.extend(rows.into_iter().min_by(|a, b| of_peer(a).total_cmp(&of_peer(b))));
    }
    Ok(report::pairs(&chosen))
}

pub fn in_process_table(rig: &mut Rig) -> Result<String> {
    let mut rows = in_process_rows();
    measure(rig, &mut rows)?;
    Ok(report::pairs(&rows))
}
