//! Decides what a write will do: what changes, what needs consent, and in which order. No I/O, no clock.
//!
//! A plan is a forecast, and the grounds for consent. Each step decides again from the live resource, with the same
//! [`compare`], and stops if it would need more consent than the plan gave it.
//!
//! `roster` matches what is wanted with what is stored. `decide` takes the resources in turn: `converge` picks the
//! action for one that stays, `retirement` the objects that it loses, and `clearance` those that must go first. `order`
//! turns the decisions into steps.

mod clearance;
pub mod compare;
mod converge;
mod decide;
mod decision;
pub mod drift;
mod ids;
pub mod inputs;
mod likeness;
pub mod naming;
mod order;
mod retirement;
mod roster;
pub mod secrets;
mod shapes;
pub mod task;
#[cfg(test)]
mod tests;
pub mod tracked;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use uuid::Uuid;

pub use decision::Decision;
pub use ids::object_claim;
pub use order::{NewStep, Schedule, Wait};
pub use shapes::{block_inputs, hold_ignored, overlay};

use self::tracked::Tracked;
use crate::document::{Definition, Expr, Frame, Lookup, Pins};
use crate::model::connection::Connection;
use crate::model::stack::{Change, Rename};
use crate::model::{Catalogue, Fault, Value};

pub struct Request<'a> {
    pub catalogue: &'a Catalogue,
    pub connections: &'a [Connection],
    /// The whole stack, or the part of it around the resources in `focus`.
    pub tracked: &'a [Tracked],
    /// What `tracked` should become. A resource that is missing here is to be deleted.
    pub desired: &'a BTreeMap<&'a str, &'a Definition>,
    pub outputs: &'a BTreeMap<String, Expr>,
    pub pins: &'a Pins,
    pub focus: Focus<'a>,
    pub consent: &'a Consent,
    /// Forget what would be deleted.
    pub retain: bool,
    /// For what it says to forget.
    pub frame: &'a Frame,
    pub sight: Sight<'a>,
    pub new_id: &'a (dyn Fn() -> Uuid + Sync),
}

impl Request<'_> {
    fn connection(&self, name: Option<&str>) -> Option<&Connection> {
        self.connections.iter().find(|connection| Some(connection.name.as_str()) == name)
    }

    fn account(&self, connection: Option<&str>) -> Option<&str> {
        self.connection(connection).map(|connection| connection.account.as_str())
    }
}

/// The resources that a write is about. Others get a step only if their inputs change with these.
#[derive(Clone, Copy)]
pub enum Focus<'a> {
    All,
    One(&'a str),
}

impl Focus<'_> {
    fn includes(self, name: &str) -> bool {
        match self {
            Self::All => true,
            Self::One(only) => only == name,
        }
    }
}

/// The resources whose objects a write may destroy.
#[derive(Clone, Debug, Default)]
pub struct Consent {
    pub all: bool,
    pub names: BTreeSet<String>,
}

impl Consent {
    pub fn covers(&self, name: &str) -> bool {
        self.all || self.names.contains(name)
    }
}

/// What the plan knows of the cloud.
#[derive(Clone, Copy, Default)]
pub struct Sight<'a> {
    /// The plan will not run, so the names that it would generate for new resources mean nothing.
    pub preview: bool,
    /// Each object's `reported` was read just now.
    pub fresh: bool,
    /// What is to be imported, by cloud ID, where it has been read.
    pub importable: Option<&'a HashMap<String, Value>>,
}

#[derive(Default)]
pub struct Forecast<'a> {
    /// In dependency order, deletions last.
    pub decisions: Vec<Decision<'a>>,
    pub schedule: Schedule,
    pub faults: Vec<Fault>,
    /// Why the changes cannot be made in any order.
    pub conflicts: Vec<String>,
    pub warnings: Vec<String>,
    /// Lookups that had no pin. If there are any, run them and plan again.
    pub wanted: BTreeSet<Lookup>,
    /// The keys of the pins that were read.
    pub used: BTreeSet<String>,
}

pub fn plan<'a>(request: &Request<'a>) -> Forecast<'a> {
    let mut forecast = decide::decide(request);
    if forecast.faults.is_empty() && forecast.conflicts.is_empty() && forecast.wanted.is_empty() {
        match order::schedule(request, &forecast.decisions) {
            Ok(schedule) => forecast.schedule = schedule,
            Err(conflict) => forecast.conflicts.push(conflict),
        }
    }
    forecast
}

impl Forecast<'_> {
    pub fn changes(&self) -> Vec<Change> {
        self.decisions.iter().filter_map(Decision::change).collect()
    }

    pub fn renames(&self) -> Vec<Rename> {
        let names = self.decisions.iter().filter_map(|decision| Some((&decision.tracked?.name, decision.name)));
        names.filter(|(from, to)| from != to).map(|(from, to)| Rename { from: from.clone(), to: to.into() }).collect()
    }

    /// The resources that would lose something, and may not.
    pub fn protected(&self) -> Vec<&str> {
        self.decisions.iter().filter(|decision| decision.breaches_protection()).map(|decision| decision.name).collect()
    }

    /// The resources that would lose something, and are not named in `consent`.
    pub fn unconsented(&self, consent: &Consent) -> Vec<&str> {
        let destructive = self.decisions.iter().filter(|decision| decision.destructive);
        destructive.map(|decision| decision.name).filter(|name| !consent.covers(name)).collect()
    }
}

/// A few names, for a message.
pub fn listed(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 20;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| format!("`{}`", name.as_ref())).collect();
    let more = names.len().saturating_sub(SHOWN);
    shown.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}
