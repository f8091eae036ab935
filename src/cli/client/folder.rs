//! A Terraform folder, less what must never leave it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::source::{SourceFile, is_terraform, unreadable};
use super::stop::{Exit, Stop};
use crate::document::files_needed;

/// Folders of tools, which no configuration reads.
const PRIVATE_FOLDERS: [&str; 5] = [".terraform", "terraform.tfstate.d", ".git", ".fleetplane", "node_modules"];
/// A folder with more than this is probably not the one that was meant.
const MOST_ENTRIES: usize = 200_000;

pub struct Folder {
    /// As the user wrote it. Empty for the current folder.
    path: PathBuf,
    real: PathBuf,
}

fn is_private(path: &Path) -> bool {
    path.iter()
        .map(|part| part.to_string_lossy().to_lowercase())
        .any(|part| PRIVATE_FOLDERS.contains(&part.as_str()) || part.contains(".tfstate") || part.ends_with("tfplan"))
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self, Stop> {
        let real = Path::new(".").join(path).canonicalize().map_err(|error| unreadable(path, &error))?;
        Ok(Self { path: path.strip_prefix(".").unwrap_or(path).to_owned(), real })
    }

    pub fn has_configuration(&self) -> bool {
        let entries = fs::read_dir(&self.real).into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name()).any(|name| is_terraform(&name.to_string_lossy()))
    }

    /// Whether the name leads, through any links, to something in the folder that may be sent.
    pub fn holds(&self, name: &str) -> bool {
        let real = self.real.join(name).canonicalize();
        !is_private(Path::new(name))
            && real.is_ok_and(|real| real.strip_prefix(&self.real).is_ok_and(|inner| !is_private(inner)))
    }

    /// The files that the configuration needs. With `only`, it is that one file, and not those beside it.
    pub fn configuration(&self, only: Option<&str>) -> Result<BTreeMap<String, SourceFile>, Stop> {
        let mut names = self.names()?;
        names.retain(|name| name.contains('/') || !is_terraform(name) || only.is_none_or(|only| only == name));
        let mut read = |name: &str| self.read(name).ok().map(|file| file.content);
        files_needed(&names, &mut read).into_iter().map(|name| Ok((name.clone(), self.read(&name)?))).collect()
    }

    /// A needed file is refused, never left out: without it the plan could be to delete what it declares.
    fn read(&self, name: &str) -> Result<SourceFile, Stop> {
        let path = self.path.join(name);
        if !self.holds(name) {
            let message =
                format!("{} is a link that is broken, or leads out of the folder or to state", path.display());
            let stop = Stop::new(Exit::Usage, message);
            return Err(stop.advise("Nothing was sent. Put a copy of the file in its place."));
        }
        SourceFile::read(path)
    }

    /// Every file's path. A link that leads elsewhere is listed as a file, and is not followed.
    fn names(&self) -> Result<BTreeSet<String>, Stop> {
        let (mut names, mut seen) = (BTreeSet::new(), 0);
        // Each folder comes with the real paths above it, so that a link to one of those is not walked for ever.
        let mut pending = vec![(String::new(), vec![self.real.clone()])];
        while let Some((prefix, ancestors)) = pending.pop() {
            let entries = match fs::read_dir(self.real.join(&prefix)) {
                Err(error) if prefix.is_empty() => return Err(unreadable(&self.real, &error)),
                // If the configuration needs something in it, the server says what is missing.
                entries => entries.into_iter().flatten().flatten(),
            };
            for entry in entries {
                seen += 1;
                if seen > MOST_ENTRIES {
                    let message = format!("{} holds more than {MOST_ENTRIES} files", self.real.display());
                    let stop = Stop::new(Exit::Usage, message);
                    return Err(stop.advise("Keep the configuration in a folder of its own."));
                }
                let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
                if is_private(Path::new(&name)) {
                    continue;
                }
                let leads_elsewhere = entry.file_type().is_ok_and(|kind| kind.is_symlink()) && !self.holds(&name);
                if leads_elsewhere || entry.path().is_file() {
                    names.insert(name);
                } else if let Ok(real) = entry.path().canonicalize()
                    && real.is_dir()
                    && !ancestors.contains(&real)
                {
                    pending.push((name + "/", [&ancestors[..], &[real]].concat()));
                }
            }
        }
        Ok(names)
    }
}
