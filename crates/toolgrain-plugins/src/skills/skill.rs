//! One skill: its files in memory, so that what is served is what its digests were made of.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{
    Map, Value, json,
    value::{RawValue, to_raw_value},
};
use sha2::{Digest, Sha256};
use toolgrain_core::{Bytes, Resource, ResourceContents};

use super::{
    MANIFEST,
    folder::{Files, Unread, about},
    front_matter::Manifest,
};

// What the protocol has every host accept.
const MAX_FILES: usize = 512;
const MAX_BYTES: u64 = 16 << 20;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b'/');

pub(super) struct Skill {
    /// That of its `SKILL.md`.
    pub(super) uri: String,
    /// Its entry in `skills/list`.
    pub(super) entry: Box<RawValue>,
    resources: Vec<File>,
    pub(super) folder: PathBuf,
}

#[derive(Clone, Serialize)]
struct File {
    uri: String,
    digest: String,
    size: usize,
    /// Within the skill.
    #[serde(skip)]
    path: String,
    #[serde(skip)]
    mime_type: &'static str,
    #[serde(skip)]
    content: Bytes,
    /// If it is the `SKILL.md` of this skill, or of one inside it.
    #[serde(skip)]
    manifest: Option<Arc<Manifest>>,
}

/// The URI of a path among all skills.
pub(super) fn uri_of(path: &str) -> String {
    format!("skill://{}", utf8_percent_encode(path, ESCAPED))
}

impl Skill {
    fn new(
        uri: String,
        frontmatter: &Map<String, Value>,
        resources: Vec<File>,
        folder: PathBuf,
    ) -> Self {
        #[derive(Serialize)]
        struct Entry<'a> {
            uri: &'a str,
            frontmatter: &'a Map<String, Value>,
            resources: &'a [File],
        }
        let entry = to_raw_value(&Entry { uri: &uri, frontmatter, resources: &resources });
        Self { entry: entry.expect("its keys are strings"), uri, resources, folder }
    }

    /// `place` is where it stands in the folder at `root`: nothing, or a path that ends with `/`.
    pub(super) fn read(root: &Path, place: &str, files: Files) -> Result<Self, String> {
        let folder = root.join(place);
        check_limits(&files).map_err(|what| about(&folder, what))?;
        let mut contents = BTreeMap::new();
        for (path, file) in files {
            let content = match file {
                Unread::Disk { path, .. } => {
                    fs::read(&path).map_err(|error| about(&path, error))?.into()
                }
                Unread::Memory(content) => content,
            };
            contents.insert(path, content);
        }
        let in_manifest = |what| about(&folder.join(MANIFEST), what);
        let manifest = Manifest::read(&contents[MANIFEST]).map_err(in_manifest)?;
        let place = if place.is_empty() { format!("{}/", manifest.name) } else { place.into() };
        let manifest = manifest.at(&place).map_err(in_manifest)?;
        let (uri, frontmatter) =
            (uri_of(&format!("{place}{MANIFEST}")), manifest.front_matter.clone());
        let mut own = Some(manifest);
        let resources = contents.into_iter().map(|(path, content)| {
            let manifest = match path.strip_suffix(MANIFEST) {
                Some("") => own.take(),
                // One that makes no skill is just a file, such as a template.
                Some(inner) if inner.ends_with('/') => {
                    Manifest::read(&content).and_then(|it| it.at(inner)).ok()
                }
                _ => None,
            };
            File::new(&place, path, content, manifest)
        });
        Ok(Self::new(uri, &frontmatter, resources.collect(), folder))
    }

    /// The skills in its subfolders. Their files are its own too.
    pub(super) fn nested(&self) -> impl Iterator<Item = Self> {
        self.resources.iter().filter(|file| file.uri != self.uri).filter_map(|file| {
            let frontmatter = &file.manifest.as_ref()?.front_matter;
            let place = file.path.strip_suffix(MANIFEST)?;
            let within = self.resources.iter().filter(|it| it.path.starts_with(place));
            let (uri, folder) = (file.uri.clone(), self.folder.join(place));
            Some(Self::new(uri, frontmatter, within.cloned().collect(), folder))
        })
    }

    /// The URI of its folder, with the final slash.
    pub(super) fn root(&self) -> &str {
        &self.uri[..self.uri.len() - MANIFEST.len()]
    }

    /// Only a `SKILL.md` is listed. It leads to the rest.
    pub(super) fn resources(&self) -> impl Iterator<Item = Resource> {
        self.resources.iter().map(|file| {
            let content = file.content.clone();
            let read = move || async move {
                match as_text(&content) {
                    Some(text) => ResourceContents::text("", text),
                    None => ResourceContents::blob("", content),
                }
            };
            let resource = match &file.manifest {
                Some(manifest) => Resource::new(&file.uri, &manifest.name, read)
                    .description(&manifest.description),
                None => Resource::new(&file.uri, &file.path, read).unlisted(),
            };
            resource.mime_type(file.mime_type)
        })
    }

    /// The URI of each of its files, and what a directory says of it besides its name.
    pub(super) fn files(&self) -> impl Iterator<Item = (&str, Value)> {
        let about = |file: &File| json!({ "mimeType": file.mime_type, "size": file.size });
        self.resources.iter().map(move |file| (&*file.uri, about(file)))
    }
}

impl File {
    fn new(place: &str, path: String, content: Bytes, manifest: Option<Manifest>) -> Self {
        let content = manifest.as_ref().map_or(content, |it| it.text.clone());
        let guess = mime_guess::from_path(&path).first_raw();
        let mime_type = match as_text(&content) {
            // The table takes TypeScript's `.ts` for a video.
            Some(_) => guess.filter(|it| !it.starts_with("video/")).unwrap_or("text/plain"),
            None => guess.unwrap_or("application/octet-stream"),
        };
        Self {
            uri: uri_of(&format!("{place}{path}")),
            digest: format!("sha256:{}", hex::encode(Sha256::digest(&content))),
            size: content.len(),
            path,
            mime_type,
            content,
            manifest: manifest.map(Arc::new),
        }
    }
}

fn as_text(content: &[u8]) -> Option<&str> {
    str::from_utf8(content).ok().filter(|text| !text.contains('\0'))
}

fn check_limits(files: &Files) -> Result<(), String> {
    let size_of = |file: &Unread| match file {
        Unread::Disk { size, .. } => *size,
        Unread::Memory(content) => content.len() as u64,
    };
    let (count, bytes) = (files.len(), files.values().map(size_of).sum::<u64>());
    if count > MAX_FILES {
        return Err(format!("it has {count} files, and hosts need take no more than {MAX_FILES}"));
    }
    match files.iter().max_by_key(|(_, file)| size_of(file)) {
        Some((largest, _)) if bytes > MAX_BYTES => Err(format!(
            "it has {bytes} bytes, and hosts need take no more than 16 MiB; its largest file is {largest:?}"
        )),
        _ => Ok(()),
    }
}
