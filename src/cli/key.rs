//! `fleetplane key`

use anyhow::Context;

use super::{flags, print};
use crate::store::keys::RootKey;

/// To rotate without downtime: `add` the new key, restart each server with it, then `retire` the others.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a new random key.
    Generate,
    /// Let a second key open the database. Servers may then start with either.
    Add {
        /// The key to add. Prefer the variable: other users can see a flag.
        #[arg(long, env = "FLEETPLANE_NEW_KEY", hide_env_values = true)]
        new_key: String,
        #[command(flatten)]
        database: flags::Database,
    },
    /// Make FLEETPLANE_KEY the only key that opens the database. Running servers are not affected.
    Retire {
        #[command(flatten)]
        database: flags::Database,
    },
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Generate => print(RootKey::generate()),
        Command::Add { new_key, database } => {
            let new: RootKey = new_key.parse().context("FLEETPLANE_NEW_KEY is not usable")?;
            database.connect(1).await?.add_root_key(&new).await?;
            print(format_args!(
                "Key {} now opens the database too. Restart each server with it, then run `fleetplane key retire` with it.",
                new.fingerprint()
            ))
        }
        Command::Retire { database } => {
            let kept = database.root_key()?;
            for retired in database.connect(1).await?.retire_other_root_keys(&kept).await? {
                print(format_args!("Retired key {retired}."))?;
            }
            print(format_args!("Only key {} opens the database.", kept.fingerprint()))
        }
    }
}
