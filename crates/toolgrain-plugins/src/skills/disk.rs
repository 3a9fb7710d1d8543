//! Listing a folder on disk, where links can lead anywhere.

use std::path::{Path, PathBuf};

use toolgrain_core::BoxError;
use walkdir::{DirEntry, WalkDir};

use super::folder::{Unread, about, is_left_out};

/// Links within linked folders multiply, so that a few dozen could keep the walk going for years.
const MAX_ENTRIES_BEHIND_LINKS: usize = 50_000;

/// The files under `root`, by their paths within it.
pub(super) fn list(root: &Path, mistakes: &mut Vec<String>) -> Vec<(PathBuf, Unread)> {
    let real_root = match root.canonicalize() {
        Ok(real_root) if real_root.is_dir() => real_root,
        other => {
            mistakes.push(about(
                root,
                other.err().map_or("it is no folder".into(), |it| it.to_string()),
            ));
            return Vec::new();
        }
    };
    let (mut files, mut entries_behind_links) = (Vec::<(PathBuf, Unread)>::new(), 0);
    // The depth of the outermost link that the walk is behind.
    let mut link_depth = None;
    // A walk in order would read the whole of each folder, even of one that it then skips.
    let mut walk = WalkDir::new(root).min_depth(1).follow_links(true).into_iter();
    let earlier_mistakes = mistakes.len();
    while let Some(entry) = walk.next() {
        let depth = entry.as_ref().map_or_else(walkdir::Error::depth, DirEntry::depth);
        link_depth = link_depth.filter(|link_depth| depth > *link_depth);
        entries_behind_links += usize::from(link_depth.is_some());
        if entries_behind_links > MAX_ENTRIES_BEHIND_LINKS {
            let what =
                format!("its links lead to more than {MAX_ENTRIES_BEHIND_LINKS} files and folders");
            mistakes.push(about(root, what));
            return Vec::new();
        }
        let entry = match entry {
            Ok(entry) => entry,
            // An editor's lock file is a dot-file that links to nothing.
            Err(error) if error.path().and_then(Path::file_name).is_some_and(is_left_out) => {
                continue;
            }
            Err(error) => {
                mistakes.push(about(error.path().unwrap_or(root), &error));
                continue;
            }
        };
        link_depth = link_depth.or(entry.path_is_symlink().then_some(depth));
        if !is_left_out(entry.file_name()) {
            match check(&entry, &real_root) {
                Ok(None) => continue,
                Ok(Some(file)) => {
                    files.extend(entry.path().strip_prefix(root).map(|it| (it.into(), file)))
                }
                Err(what) => mistakes.push(about(entry.path(), what)),
            }
        }
        if entry.file_type().is_dir() {
            walk.skip_current_dir();
        }
    }
    mistakes[earlier_mistakes..].sort();
    files.sort_by(|(one, _), (other, _)| one.cmp(other));
    files
}

/// `None` for a folder that is to be entered.
fn check(entry: &DirEntry, real_root: &Path) -> Result<Option<Unread>, BoxError> {
    if entry.path_is_symlink() {
        let target = entry.path().canonicalize()?;
        let within = target
            .strip_prefix(real_root)
            .map_err(|_| "it is a link that leads out of the folder")?;
        // Kubernetes mounts each file of a ConfigMap as a link into a folder whose name has two dots.
        let is_mounted = within.parent().is_some_and(|it| it.to_string_lossy().starts_with(".."));
        if within.iter().skip(is_mounted.into()).any(is_left_out) {
            return Err("it is a link to something that is not served, such as a dot-file".into());
        }
    }
    match entry.file_type() {
        kind if kind.is_dir() => Ok(None),
        kind if kind.is_file() => {
            Ok(Some(Unread::Disk { path: entry.path().into(), size: entry.metadata()?.len() }))
        }
        _ => Err("it is neither a file nor a folder".into()),
    }
}
