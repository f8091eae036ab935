//! `fileset`. A client and the server have to agree on what it matches, or the set would quietly lack files. So its
//! arguments must be written out, and both sides match by this.

use globset::{GlobBuilder, GlobSet};

use crate::document::upload::resolve;

pub struct FileSet {
    /// Empty, or with a `/` at its end.
    prefix: String,
    glob: GlobSet,
}

impl FileSet {
    /// `folder` is from the root module.
    pub fn new(folder: &str, pattern: &str) -> Result<Self, &'static str> {
        let folder = resolve("", folder).ok_or("the folder is outside the files that were sent")?;
        let pattern = pattern.trim_start_matches("./");
        if pattern.len() > 256 || pattern.starts_with('/') || pattern.split('/').any(|part| part == "..") {
            return Err("the pattern must stay inside the folder, and be at most 256 bytes long");
        }
        let glob =
            GlobBuilder::new(pattern).literal_separator(true).backslash_escape(true).empty_alternates(true).build();
        let glob = glob.and_then(|glob| GlobSet::new([glob])).or(Err("the pattern is not a glob"))?;
        Ok(Self { prefix: if folder.is_empty() { folder } else { folder + "/" }, glob })
    }

    /// The file's path from the folder, if it is in the set.
    pub fn name_of<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_prefix(&self.prefix).filter(|name| self.glob.is_match(name))
    }
}
