//! The resources and operations of all three clouds: held in memory, indexed, and journalled.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::ops::Bound;
use std::path::PathBuf;
use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::exchange::Refusal;
use super::journal::{self, Journal};

const FINISHED_OPERATIONS_KEPT: usize = 100_000;
const FINISHED_OPERATION_LIFETIME: TimeDelta = TimeDelta::days(1);
/// The journal is rewritten when it has this many lines more than four for each live entry.
const JOURNAL_SLACK: usize = 100_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cloud {
    Azure,
    Gcp,
    Alicloud,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub cloud: Cloud,
    pub kind: String,
    pub id: String,
    /// Kept as text, which takes a tenth of the memory of a tree.
    pub raw: Box<RawValue>,
    /// What the record can be found by. Each cloud chooses its own.
    labels: Vec<String>,
}

impl Record {
    pub fn new(cloud: Cloud, kind: &str, id: &str, body: &Value, labels: Vec<String>) -> Record {
        let raw = serde_json::value::to_raw_value(body).expect("a JSON value can always be written");
        Record { cloud, kind: kind.to_owned(), id: id.to_owned(), raw, labels }
    }

    pub fn body(&self) -> Value {
        serde_json::from_str(self.raw.get()).unwrap_or_default()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Create,
    Update,
    Delete,
}

/// Work that a cloud has accepted, and that ends at a set time whether or not anyone polls it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Operation {
    pub id: String,
    pub cloud: Cloud,
    pub verb: Verb,
    pub target: String,
    /// The resource that takes no other write meanwhile.
    pub holds: String,
    pub started: DateTime<Utc>,
    pub ends: DateTime<Utc>,
    pub done: bool,
    pub failure: Option<Refusal>,
    /// Whatever else its cloud needs to remember.
    pub memo: Value,
}

#[derive(Serialize, Deserialize)]
enum Entry<'a> {
    Put(Cow<'a, Record>),
    Remove(Cow<'a, str>),
    Operation(Cow<'a, Operation>),
}

/// IDs are matched without regard to letter case.
fn key(id: &str) -> String {
    id.to_lowercase()
}

#[derive(Default)]
struct Tables {
    records: BTreeMap<Arc<str>, Record>,
    labelled: HashMap<String, BTreeSet<Arc<str>>>,
    operations: BTreeMap<String, Operation>,
    running: BTreeSet<(DateTime<Utc>, String)>,
    finished: BTreeSet<(DateTime<Utc>, String)>,
    holders: HashMap<String, String>,
}

impl Tables {
    fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Put(record) => {
                let key: Arc<str> = key(&record.id).into();
                self.remove(&key);
                for label in &record.labels {
                    self.labelled.entry(label.clone()).or_default().insert(key.clone());
                }
                self.records.insert(key, record.into_owned());
            }
            Entry::Remove(key) => self.remove(&key),
            Entry::Operation(operation) => self.track(operation.into_owned()),
        }
    }

    fn remove(&mut self, key: &str) {
        for label in self.records.remove(key).into_iter().flat_map(|record| record.labels) {
            if let Some(keys) = self.labelled.get_mut(&label)
                && keys.remove(key)
                && keys.is_empty()
            {
                self.labelled.remove(&label);
            }
        }
    }

    fn track(&mut self, operation: Operation) {
        let (place, held) = ((operation.ends, operation.id.clone()), key(&operation.holds));
        if operation.done {
            self.running.remove(&place);
            self.finished.insert(place);
            if self.holders.get(&held) == Some(&operation.id) {
                self.holders.remove(&held);
            }
        } else {
            self.running.insert(place);
            self.holders.insert(held, operation.id.clone());
        }
        self.operations.insert(operation.id.clone(), operation);
    }

    fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let records = self.records.values().map(|record| Entry::Put(Cow::Borrowed(record)));
        records.chain(self.operations.values().map(|operation| Entry::Operation(Cow::Borrowed(operation))))
    }
}

pub struct Store {
    tables: Tables,
    journal: Journal,
}

impl Store {
    pub fn open(path: PathBuf) -> io::Result<Store> {
        let mut tables = Tables::default();
        journal::replay(&path, |entry| tables.apply(entry))?;
        let journal = Journal::create(path, tables.entries())?;
        Ok(Store { tables, journal })
    }

    pub fn get(&self, id: &str) -> Option<&Record> {
        self.tables.records.get(key(id).as_str())
    }

    pub fn body(&self, id: &str) -> Option<Value> {
        self.get(id).map(Record::body)
    }

    pub fn all(&self) -> impl Iterator<Item = &Record> {
        self.tables.records.values()
    }

    /// Everything whose ID is a path below `id`.
    pub fn below(&self, id: &str) -> impl Iterator<Item = &Record> + use<'_> {
        let prefix = key(id) + "/";
        let from = self.tables.records.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        from.take_while(move |(key, _)| key.starts_with(&prefix)).map(|(_, record)| record)
    }

    pub fn labelled(&self, label: &str) -> impl Iterator<Item = &Record> + use<'_> {
        self.scan(label, "", "")
    }

    /// In order, the records with `label` whose IDs start with `prefix` and follow `after`.
    pub fn scan(&self, label: &str, prefix: &str, after: &str) -> impl Iterator<Item = &Record> + use<'_> {
        let (prefix, after) = (key(prefix), key(after));
        let start = Bound::Excluded(prefix.as_str().max(&after));
        let keys = self.tables.labelled.get(label).map(|keys| keys.range::<str, _>((start, Bound::Unbounded)));
        let keys = keys.into_iter().flatten().take_while(move |key| key.starts_with(&prefix));
        keys.filter_map(|key| self.tables.records.get(key))
    }

    /// The lower-case IDs of the records that have every one of `labels`, at the cost of the rarest.
    pub fn matching(&self, labels: &[String]) -> Vec<&str> {
        let sets: Option<Vec<_>> = labels.iter().map(|label| self.tables.labelled.get(label)).collect();
        let mut sets = sets.unwrap_or_default();
        sets.sort_by_key(|set| set.len());
        let Some((rarest, others)) = sets.split_first() else { return Vec::new() };
        rarest.iter().filter(|key| others.iter().all(|set| set.contains(*key))).map(|key| &**key).collect()
    }

    pub fn put(&mut self, record: Record) {
        if self.get(&record.id).is_none_or(|stored| stored.raw.get() != record.raw.get()) {
            self.record(Entry::Put(Cow::Owned(record)));
        }
    }

    /// Removes a resource and everything below it.
    pub fn remove(&mut self, id: &str) {
        let keys: Vec<_> = self.below(id).chain(self.get(id)).map(|record| key(&record.id)).collect();
        for key in keys {
            self.record(Entry::Remove(key.into()));
        }
    }

    pub fn operation(&self, id: &str) -> Option<&Operation> {
        self.tables.operations.get(id)
    }

    /// In order, the operations whose IDs start with `prefix` and follow `after`.
    pub fn operations<'a>(&'a self, prefix: &'a str, after: &'a str) -> impl Iterator<Item = &'a Operation> {
        let from = self.tables.operations.range::<str, _>((Bound::Excluded(prefix.max(after)), Bound::Unbounded));
        from.map(|(_, operation)| operation).take_while(move |operation| operation.id.starts_with(prefix))
    }

    /// The running operation that holds the resource `id`.
    pub fn holder(&self, id: &str) -> Option<&Operation> {
        self.operation(self.tables.holders.get(&key(id))?)
    }

    pub fn track(&mut self, operation: Operation) {
        self.record(Entry::Operation(Cow::Owned(operation)));
    }

    /// The running operation that should have ended first, if its time has come.
    pub fn overdue(&self, now: DateTime<Utc>) -> Option<Operation> {
        self.tables.running.first().filter(|(ends, _)| *ends <= now).and_then(|(_, id)| self.operation(id)).cloned()
    }

    /// Ends a call: forgets old operations and hands the changes to the operating system.
    pub fn commit(&mut self, now: DateTime<Utc>) -> io::Result<()> {
        let tables = &mut self.tables;
        while let Some((ended, id)) = tables.finished.first()
            && (tables.finished.len() > FINISHED_OPERATIONS_KEPT || *ended + FINISHED_OPERATION_LIFETIME < now)
        {
            tables.operations.remove(id);
            tables.finished.pop_first();
        }
        if self.journal.lines() > 4 * (tables.records.len() + tables.operations.len()) + JOURNAL_SLACK {
            self.journal = Journal::create(self.journal.path().to_owned(), tables.entries())?;
        }
        self.journal.flush()
    }

    pub fn sync(&mut self) -> io::Result<()> {
        self.journal.sync()
    }

    fn record(&mut self, entry: Entry) {
        self.journal.append(&entry);
        self.tables.apply(entry);
    }
}
