//! Both gateways on each document of a folder, from the start to the first list.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::first_list::{self, Loaded, Start};
use crate::contestant::Library;
use crate::gateway::Unloaded;
use crate::measure::Rig;
use crate::report::{self, NOT_AVAILABLE, Ratio, flagged, number};

const SPEED_UP: f64 = 2.0;
const MEMORY_CEILING: f64 = 0.5;

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own == *it))
}

/// The peer reads only JSON.
fn yaml_as_json(path: &Path) -> Result<NamedTempFile> {
    let options = serde_saphyr::options! { strict_booleans: true };
    let document: Value = serde_saphyr::from_str_with_options(&fs::read_to_string(path)?, options)?;
    let file = NamedTempFile::new()?;
    fs::write(file.path(), document.to_string())?;
    Ok(file)
}

fn figures(outcome: Result<Loaded, Unloaded>) -> [String; 4] {
    match outcome {
        Ok(Loaded { tools, list_kibibytes, listed, .. }) => [
            tools.to_string(),
            number(list_kibibytes),
            number(listed.milliseconds),
            number(listed.mebibytes),
        ],
        Err(reason) => {
            [&reason.to_string(), NOT_AVAILABLE, NOT_AVAILABLE, NOT_AVAILABLE].map(String::from)
        }
    }
}

fn lines(rig: &mut Rig, path: &Path) -> Result<[Vec<String>; 2]> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    eprintln!("Timing: {name}");
    let converted = (!has_extension(path, &["json"])).then(|| yaml_as_json(path)).transpose()?;
    let document = converted.as_ref().map_or(path, NamedTempFile::path);
    let starts = Library::GATEWAYS.map(|library| Start { library, document, calls: Vec::new() });
    let [ours, peer] = first_list::measure(rig, starts)?;

    let both = ours.ok().zip(peer.ok()).map(|(ours, peer)| (ours.listed, peer.listed));
    let ratios = [
        both.map(|(ours, peer)| Ratio::at_least(peer.milliseconds / ours.milliseconds, SPEED_UP)),
        both.map(|(ours, peer)| Ratio::at_most(ours.mebibytes / peer.mebibytes, MEMORY_CEILING)),
    ];
    let line = |name: &str, library: &str, outcome, ratios: [String; 2]| {
        [&[name.into(), library.into()][..], &figures(outcome), &ratios].concat()
    };
    Ok([
        line(&name, Library::Toolgrain.name(), ours, ratios.map(flagged)),
        line("", Library::RmcpOpenapi.name(), peer, Default::default()),
    ])
}

pub fn table(rig: &mut Rig, folder: &Path) -> Result<String> {
    let mut documents = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("reading {}", folder.display()))? {
        let path = entry?.path();
        if has_extension(&path, &["json", "yaml", "yml"]) {
            documents.push((path.metadata()?.len(), path));
        }
    }
    ensure!(!documents.is_empty(), "{} has no JSON or YAML file", folder.display());
    documents.sort();
    let lines = documents.iter().map(|(_, path)| lines(rig, path)).collect::<Result<Vec<_>>>()?;
    Ok(report::table(
        "Document | Library | Tools | List, KiB | CPU, ms | Peak memory, MiB | Speed-up | Memory ratio",
        lines.into_iter().flatten(),
    ))
}
