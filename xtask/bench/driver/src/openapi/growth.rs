//! The gateway on generated documents of each shape, at one size and at ten times that.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};

use super::first_list::{self, Cost, Loaded, Start};
use super::generated::{Generated, Shape};
use crate::cargo::in_bench;
use crate::contestant::Library;
use crate::measure::Rig;
use crate::report::{self, number};

const OPERATIONS: usize = 200;
const SHAPES: [(&str, Shape); 4] = [
    ("None", Shape::Separate),
    ("A chain", Shape::Chain),
    ("Doubling", Shape::Doubling),
    ("Dense cycles", Shape::Cycles),
];

/// The file stays, for a profiler.
fn write(generated: Generated) -> Result<PathBuf> {
    let folder = in_bench("target/generated");
    fs::create_dir_all(&folder)?;
    let name = format!("{:?}-{}.json", generated.shape, generated.operations);
    let path = folder.join(name.to_lowercase());
    fs::write(&path, generated.document().to_string())?;
    Ok(path)
}

/// From the costs with one operation, with the usual number, and with ten times that.
fn figures([least, usual, tenfold]: [Cost; 3]) -> Vec<String> {
    let with_growth =
        |usual, tenfold| [number(usual), number(tenfold), format!("{:.1}x", tenfold / usual)];
    [
        with_growth(usual.milliseconds, tenfold.milliseconds),
        with_growth(usual.mebibytes - least.mebibytes, tenfold.mebibytes - least.mebibytes),
    ]
    .concat()
}

fn lines(rig: &mut Rig, title: &str, shape: Shape) -> Result<[Vec<String>; 2]> {
    eprintln!("Timing: {title}");
    let sizes = [1, OPERATIONS, 10 * OPERATIONS].map(|operations| Generated { shape, operations });
    let paths = sizes.into_iter().map(write).collect::<Result<Vec<_>>>()?;
    let start = |n: usize| Start {
        library: Library::Gateway,
        document: &paths[n],
        calls: sizes[n].calls(),
    };
    let outcomes = first_list::measure(rig, [0, 1, 2].map(start))?;
    let checked = |n: usize| -> Result<Loaded> {
        let loaded = outcomes[n].map_err(|reason| anyhow!("{}: {reason}", paths[n].display()))?;
        ensure!(loaded.tools == sizes[n].operations, "{title}: only {} tools", loaded.tools);
        Ok(loaded)
    };
    let loaded = [checked(0)?, checked(1)?, checked(2)?];
    let line = |title: &str, until: &str, costs| {
        [vec![title.into(), until.into()], figures(costs)].concat()
    };
    let list = format!("The list, {} KiB", number(loaded[1].list_kibibytes));
    Ok([
        line(title, &list, loaded.map(|it| it.listed)),
        line("", "A call of each tool", loaded.map(|it| it.called)),
    ])
}

pub fn table(rig: &mut Rig) -> Result<String> {
    let lines = SHAPES.into_iter().map(|(title, shape)| lines(rig, title, shape));
    Ok(report::table(
        "References | From the start to | CPU, ms | At ten times | Growth | Added memory, MiB | At ten times | Growth",
        lines.collect::<Result<Vec<_>>>()?.into_iter().flatten(),
    ))
}
