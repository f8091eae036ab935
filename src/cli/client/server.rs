//! Which server to talk to, and as whom.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use url::Url;

use super::api::Api;
use super::stop::{Exit, Stop};
use crate::api::name::check_name;
use crate::cli::dev::{self, Info};
use crate::outbound::is_local;

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub struct Flags {
    /// The server. By default, the `fleetplane dev` that runs in this folder or above it.
    #[arg(long, env = "FLEETPLANE_URL", hide_env_values = true)]
    url: Option<String>,
    /// A bearer token. Prefer the variable: other users can see a flag.
    #[arg(long, env = "FLEETPLANE_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// The project that holds the stacks.
    #[arg(long, env = "FLEETPLANE_PROJECT", default_value = dev::seed::PROJECT, value_parser = name)]
    project: String,
    /// The data folder of the `fleetplane dev` to use, if it was given one.
    #[arg(long, env = "FLEETPLANE_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

/// Parses a project's or stack's name.
pub fn name(text: &str) -> Result<String, String> {
    check_name("stack or project", text).map(|()| text.to_owned()).map_err(|problem| problem.detail)
}

impl Flags {
    pub fn connect(self) -> Result<Api, Stop> {
        let given =
            |setting: Option<String>| setting.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        let dev = running_dev(self.data_dir.as_deref());
        let url = match (given(self.url), &dev) {
            (Some(url), _) => parse_url(&url)?,
            (None, Some((url, _))) if is_local(url) => url.clone(),
            (None, _) => {
                let place = self.data_dir.map_or("here".into(), |folder| format!("on {}", folder.display()));
                let stop = Stop::new(Exit::Usage, format!("no server is named, and no `fleetplane dev` runs {place}"));
                return Err(stop.advise("Start one with `fleetplane dev`, or set FLEETPLANE_URL and FLEETPLANE_TOKEN."));
            }
        };
        // A `dev`'s token is for that `dev` alone.
        let token = given(self.token).or(dev.filter(|(its_url, _)| *its_url == url).map(|(_, token)| token));
        let token = token.ok_or_else(|| {
            Stop::new(Exit::Usage, format!("there is no token for {url}"))
                .advise("Set FLEETPLANE_TOKEN. On the server, `fleetplane token` creates one.")
        })?;
        Api::new(url, &token, self.project)
    }
}

pub fn parse_url(text: &str) -> Result<Url, Stop> {
    let plain =
        |url: &Url| matches!(url.scheme(), "http" | "https") && url.password().is_none() && url.query().is_none();
    let url = Url::parse(text).ok().filter(plain);
    url.ok_or_else(|| Stop::new(Exit::Usage, "write the server's URL as https://HOST or http://HOST:PORT"))
}

/// Its URL and token.
fn running_dev(data_dir: Option<&Path>) -> Option<(Url, String)> {
    let read = |data_dir: &Path| {
        let file = File::open(data_dir.join(dev::INFO_FILE)).ok()?;
        // In a shared folder above this one, another user could plant a file to receive the documents.
        file.metadata().ok().filter(|metadata| metadata.uid() == nix::unistd::geteuid().as_raw())?;
        let info: Info = serde_json::from_reader(std::io::BufReader::new(file)).ok()?;
        Some((parse_url(&info.url).ok()?, info.token))
    };
    match data_dir {
        Some(data_dir) => read(data_dir),
        None => std::env::current_dir().ok()?.ancestors().find_map(|folder| read(&folder.join(dev::DATA_DIR))),
    }
}
