//! A new gateway, from its start to the last page of its first list, and through some calls.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use workload::{Mode, Profile};

use crate::contestant::Library;
use crate::gateway::{Gateway, Unloaded};
use crate::load::Link;
use crate::measure::{Rig, quantile};
use crate::rows::Cell;
use crate::server::Server;
use crate::workloads::{self, Workload};

const MOST_ROUNDS: usize = 9;
/// No round starts after this, since one can take a minute.
const ENOUGH_TIME: Duration = Duration::from_secs(15);

pub struct Start<'a> {
    pub library: Library,
    pub document: &'a Path,
    /// Made once each, after the list.
    pub calls: Vec<Workload>,
}

/// What the process has taken since its start.
#[derive(Clone, Copy)]
pub struct Cost {
    pub milliseconds: f64,
    pub mebibytes: f64,
}

impl Cost {
    fn of(server: &Server) -> Result<Self> {
        let milliseconds = server.cpu_time()?.as_secs_f64() * 1e3;
        Ok(Self { milliseconds, mebibytes: server.peak_mebibytes()? })
    }

    fn median(costs: impl Iterator<Item = Self>) -> Self {
        let (mut times, mut peaks): (Vec<_>, Vec<_>) =
            costs.map(|cost| (cost.milliseconds, cost.mebibytes)).unzip();
        Self { milliseconds: quantile(&mut times, 0.5), mebibytes: quantile(&mut peaks, 0.5) }
    }
}

#[derive(Clone, Copy)]
pub struct Loaded {
    pub tools: usize,
    pub list_kibibytes: f64,
    pub listed: Cost,
    pub called: Cost,
}

/// The number of distinct names, and the bytes of all pages. The peer repeats a name if the
/// document does, and only one of those tools can be called.
fn read_list(gateway: &Gateway, link: &mut Link, mut request: Workload) -> Result<(usize, usize)> {
    let (mut names, mut bytes) = (BTreeSet::new(), 0);
    loop {
        let page = link.ask(&request, gateway.time_left())?;
        bytes += page.len();
        let reply: Value = serde_json::from_slice(&page)?;
        let tools = reply["result"]["tools"].as_array().filter(|tools| !tools.is_empty());
        for tool in tools.with_context(|| format!("no tools in {:.600}", reply.to_string()))? {
            let name = tool["name"].as_str().context("a tool has no name")?;
            ensure!(tool["inputSchema"]["type"] == "object", "{name} has no input schema");
            names.insert(name.to_owned());
        }
        match &reply["result"]["nextCursor"] {
            Value::Null => return Ok((names.len(), bytes)),
            cursor => request.params["cursor"] = cursor.clone(),
        }
    }
}

impl Start<'_> {
    fn round(&self, rig: &mut Rig) -> Result<Loaded> {
        let (contestant, list) =
            (self.library.on(Mode::Http), workloads::list(Profile::Plain).depth(1));
        let mut gateway = rig.start_gateway(&Cell::new(contestant, list.clone()), self.document)?;
        let mut link = gateway.connect(&list)?;
        let serve = || {
            let (tools, bytes) = read_list(&gateway, &mut link, list)?;
            let listed = Cost::of(&gateway.server)?;
            for call in &self.calls {
                rig.call_once(&Cell::new(contestant, call.clone()), &mut link)?;
            }
            let called = Cost::of(&gateway.server)?;
            anyhow::Ok(Loaded { tools, list_kibibytes: bytes as f64 / 1024.0, listed, called })
        };
        serve().or_else(|error| {
            // A dying process closes its connections a moment before it has ended.
            std::thread::sleep(Duration::from_millis(500));
            gateway.ensure_running().and(Err(error))
        })
    }
}

/// The medians of interleaved rounds. A gateway that does not load its document is not started again.
pub fn measure<const N: usize>(
    rig: &mut Rig,
    starts: [Start; N],
) -> Result<[Result<Loaded, Unloaded>; N]> {
    let mut outcomes = [const { Ok(Vec::<Loaded>::new()) }; N];
    let began = Instant::now();
    for _ in (0..MOST_ROUNDS).take_while(|_| began.elapsed() < ENOUGH_TIME) {
        for (start, outcome) in starts.iter().zip(&mut outcomes) {
            let Ok(rounds) = outcome else { continue };
            let name = start.library.name();
            match start.round(rig) {
                Ok(round) => {
                    ensure!(
                        rounds.iter().all(|it| it.tools == round.tools),
                        "{name} changed its list"
                    );
                    rounds.push(round);
                }
                Err(error) => {
                    eprintln!("  {name}: {error:#}");
                    *outcome = Err(error.downcast::<Unloaded>()?);
                }
            }
        }
    }
    Ok(outcomes.map(|outcome| {
        outcome.map(|rounds| Loaded {
            listed: Cost::median(rounds.iter().map(|it| it.listed)),
            called: Cost::median(rounds.iter().map(|it| it.called)),
            ..rounds[0]
        })
    }))
}
