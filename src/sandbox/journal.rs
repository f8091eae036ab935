//! An append-only file of JSON lines. A line is with the operating system before its call is answered,
//! so it survives the process being killed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub struct Journal {
    path: PathBuf,
    file: File,
    unwritten: Vec<u8>,
    lines: usize,
}

/// Replays the entries at `path`. A last line cut short by a crash is left out.
pub fn replay<T: DeserializeOwned>(path: &Path, mut apply: impl FnMut(T)) -> io::Result<()> {
    let mut reader = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        file => BufReader::new(file?),
    };
    let mut line = Vec::new();
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        let entry = serde_json::from_slice(&line)
            .map_err(|error| io::Error::other(format!("{} is damaged: {error}", path.display())))?;
        apply(entry);
        line.clear();
    }
    Ok(())
}

impl Journal {
    /// Replaces whatever is at `path` with `entries`, in one step.
    pub fn create(path: PathBuf, entries: impl Iterator<Item = impl Serialize>) -> io::Result<Journal> {
        let mut writer = BufWriter::new(tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?);
        let mut lines = 0;
        for entry in entries {
            serde_json::to_writer(&mut writer, &entry)?;
            writer.write_all(b"\n")?;
            lines += 1;
        }
        let file = writer.into_inner()?.persist(&path)?;
        Ok(Journal { path, file, unwritten: Vec::new(), lines })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn lines(&self) -> usize {
        self.lines
    }

    pub fn append(&mut self, entry: &impl Serialize) {
        serde_json::to_writer(&mut self.unwritten, entry).expect("entries are plain data, written to memory");
        self.unwritten.push(b'\n');
        self.lines += 1;
    }

    /// Writes what was appended. After a failure, such as a full disk, the next call carries on from the same byte.
    pub fn flush(&mut self) -> io::Result<()> {
        while !self.unwritten.is_empty() {
            let written = self.file.write(&self.unwritten)?;
            self.unwritten.drain(..written);
        }
        Ok(())
    }

    pub fn sync(&mut self) -> io::Result<()> {
        self.flush()?;
        self.file.sync_all()
    }
}
