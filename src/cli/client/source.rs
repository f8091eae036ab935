//! What is sent for a path: its files, and values for their variables.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use reqwest::RequestBuilder;
use reqwest::multipart::{Form, Part};

use super::folder::Folder;
use super::stop::{Exit, Stop};
use crate::model::{Json, Object, limits};

/// The names under which a folder holds a native document.
const PROGRAMS: [&str; 5] = ["Pulumi.yaml", "Pulumi.yml", "main.yaml", "main.yml", "main.json"];

#[derive(clap::Args, Default)]
pub struct Variables {
    /// A value for a Terraform variable or a `config` key. A list or map is written as JSON. With NAME alone, the
    /// value is that of the environment variable NAME, which keeps a secret off the command line.
    #[arg(long = "var", value_name = "NAME[=VALUE]")]
    values: Vec<String>,
    /// A .tfvars or .tfvars.json file for Terraform's variables. Later ones win, and --var wins over all.
    #[arg(long = "var-file", value_name = "FILE")]
    files: Vec<PathBuf>,
}

pub struct Source {
    /// As the user wrote it.
    pub path: PathBuf,
    /// By the name under which each is sent.
    files: BTreeMap<String, SourceFile>,
    values: Object,
}

pub struct SourceFile {
    pub path: PathBuf,
    pub content: Bytes,
}

pub fn unreadable(path: &Path, error: &io::Error) -> Stop {
    Stop::new(Exit::Usage, format!("cannot read {}: {error}", path.display()))
}

fn too_large(path: &Path) -> Stop {
    let limit = limits::REQUEST_BYTES >> 20;
    Stop::new(Exit::Invalid, format!("{} is larger than the {limit} MiB that a request may hold", path.display()))
}

impl SourceFile {
    pub fn read(path: PathBuf) -> Result<Self, Stop> {
        let mut content = Vec::new();
        File::open(&path)
            .and_then(|file| file.take(limits::REQUEST_BYTES as u64 + 1).read_to_end(&mut content))
            .map_err(|error| unreadable(&path, &error))?;
        if content.len() > limits::REQUEST_BYTES {
            return Err(too_large(&path));
        }
        Ok(Self { path, content: content.into() })
    }
}

impl Source {
    pub fn read(path: PathBuf, variables: Variables) -> Result<Self, Stop> {
        let mut files = files_at(&path)?;
        if !variables.files.is_empty() && !files.keys().any(|name| is_terraform(name)) {
            return Err(Stop::new(Exit::Usage, "--var-file is for Terraform; give a document's `config` with --var"));
        }
        for (index, file) in variables.files.into_iter().enumerate() {
            // Terraform loads `*.auto.tfvars` in order of name, and these sort last.
            let syntax = if file.extension().is_some_and(|extension| extension == "json") { ".json" } else { "" };
            files.insert(format!("~{index:04}.auto.tfvars{syntax}"), SourceFile::read(file)?);
        }
        if files.values().map(|file| file.content.len()).sum::<usize>() > limits::REQUEST_BYTES {
            return Err(too_large(&path));
        }
        let values = variables.values.iter().map(|text| value(text)).collect::<Result<_, _>>()?;
        Ok(Self { path, files, values })
    }

    pub fn attach(&self, request: RequestBuilder) -> RequestBuilder {
        let mut form = Form::new().percent_encode_noop();
        for (name, file) in &self.files {
            form = form.part("file", Part::stream(file.content.clone()).file_name(name.clone()));
        }
        if !self.values.is_empty() {
            form = form.text("variables", Json::from(self.values.clone()).to_string());
        }
        request.multipart(form)
    }

    /// The file that a fault names.
    pub fn file(&self, name: Option<&str>) -> Option<&SourceFile> {
        self.files.get(name?)
    }
}

pub fn is_terraform(name: &str) -> bool {
    name.ends_with(".tf") || name.ends_with(".tf.json")
}

fn files_at(path: &Path) -> Result<BTreeMap<String, SourceFile>, Stop> {
    if path.is_dir() {
        let folder = Folder::open(path)?;
        if folder.has_configuration() {
            return folder.configuration(None);
        }
        let program = PROGRAMS.iter().find(|name| folder.holds(name)).ok_or_else(|| {
            Stop::new(Exit::Usage, format!("{} holds no Terraform files and no Pulumi.yaml", path.display()))
                .advise("Name the document, as in `fleetplane apply fleet.yaml`.")
        })?;
        return files_at(&path.join(program));
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let sent_as = match name.rsplit_once('.').map(|(stem, extension)| (stem, extension.to_lowercase())) {
        _ if is_terraform(&name) => return Folder::open(path.parent().unwrap_or(path))?.configuration(Some(&name)),
        // The server would read these characters as parts of a path.
        Some((stem, extension)) if ["yaml", "yml", "json"].contains(&&*extension) => {
            format!("{}.{extension}", stem.replace(|letter: char| letter.is_control() || ":\\".contains(letter), "_"))
        }
        _ => return Err(Stop::new(Exit::Usage, format!("{} is not a .yaml, .json or .tf file", path.display()))),
    };
    Ok([(sent_as, SourceFile::read(path.to_owned())?)].into())
}

/// A scalar is sent as text, which the server converts by the variable's type. So `1.10` and `007` lose nothing.
fn value(argument: &str) -> Result<(String, Json), Stop> {
    let (name, text) = match argument.split_once('=') {
        Some((name, text)) => (name, text.to_owned()),
        None => {
            // The argument is not repeated, since it may be a secret that has lost its name.
            let unset = "a --var has no `=`, and is not the name of an environment variable either";
            (argument, std::env::var(argument).map_err(|_| Stop::new(Exit::Usage, unset))?)
        }
    };
    let structure = serde_json::from_str(&text).ok().filter(|json: &Json| json.is_array() || json.is_object());
    Ok((name.to_owned(), structure.unwrap_or(Json::String(text))))
}
