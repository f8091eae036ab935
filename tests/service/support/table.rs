//! Walks one resource through a change to each of its properties, and looks at the cloud after each.
//!
//! An edit is what [`edited`] takes. An expectation maps paths in the cloud's body to what is there. The run fails if a
//! declared input has no row.

use std::collections::BTreeSet;

use fleetplane::model::schema::{Block, Shape};
use fleetplane::model::{Path, Segment};
use serde_json::{Value, json};

use super::App;
use super::edits::{at, edited, holds};

/// The resource's name in its stack.
const SUBJECT: &str = "subject";

/// Picks what to look at, given the sandbox's resources and the subject's cloud ID.
type Viewer = fn(&[Value], &str) -> Value;

pub struct Table {
    kind: &'static str,
    around: Value,
    base: Value,
    viewer: Viewer,
    rows: Vec<Row>,
}

enum Row {
    Update { edit: Value, expected: Value, undone: bool },
    Replace(Value),
    Refuse(Value),
    Rebase(Value),
}

impl Table {
    /// `around` holds the stack's other resources, and `base` the subject's first properties.
    pub fn new(kind: &'static str, around: Value, base: Value) -> Self {
        Self { kind, around, base, viewer: body_of, rows: Vec::new() }
    }

    /// For a subject that the sandbox does not hold under its own ID, or not all of it.
    pub fn seen_by(self, viewer: Viewer) -> Self {
        Self { viewer, ..self }
    }

    /// The edit is an update that shows in the cloud, and undoing it takes that away again.
    pub fn updates(self, edit: Value, expected: Value) -> Self {
        self.row(Row::Update { edit, expected, undone: true })
    }

    /// The edit is an update that shows in the cloud, and later rows start from it.
    pub fn updates_for_good(self, edit: Value, expected: Value) -> Self {
        self.row(Row::Update { edit, expected, undone: false })
    }

    /// The edit plans a replacement. Only the properties that force it count as covered.
    pub fn replaces(self, edit: Value) -> Self {
        self.row(Row::Replace(edit))
    }

    /// The edit is a change that the cloud cannot make at all.
    pub fn refuses(self, edit: Value) -> Self {
        self.row(Row::Refuse(edit))
    }

    /// Applies the edit by whatever it takes, for later rows to start from. It covers nothing.
    pub fn then(self, edit: Value) -> Self {
        self.row(Row::Rebase(edit))
    }

    /// Each is a property, its new value, and where the cloud shows that same value. Each is undone again.
    pub fn copies<const N: usize>(self, rows: [(&str, Value, &str); N]) -> Self {
        rows.into_iter()
            .fold(self, |table, (path, value, seen)| table.updates(json!({path: value}), json!({seen: value})))
    }

    /// As [`Self::copies`], for what stays in the cloud when the document drops it.
    pub fn keeps<const N: usize>(self, rows: [(&str, Value, &str); N]) -> Self {
        rows.into_iter()
            .fold(self, |table, (path, value, seen)| table.updates_for_good(json!({path: value}), json!({seen: value})))
    }

    /// Updates of one property each: its path after `own`, a new value, its path in the cloud after `seen`, and its
    /// value there if that differs.
    pub fn each(self, own: &str, seen: &str, rows: Value) -> Self {
        rows.as_array().unwrap().iter().fold(self, |table, row| {
            let path = |prefix: &str, index: usize| format!("{prefix}{}", row[index].as_str().unwrap());
            table.updates(json!({path(own, 0): row[1]}), json!({path(seen, 2): row.get(3).unwrap_or(&row[1])}))
        })
    }

    /// Each member of `values` changes by itself and for good, at `own` in the document and at `seen` in the cloud.
    pub fn members(self, own: &str, seen: &str, values: Value) -> Self {
        values.as_object().unwrap().iter().fold(self, |table, (name, value)| {
            table.keeps([(&format!("{own}{name}"), value.clone(), &format!("{seen}{name}"))])
        })
    }

    /// Each property forces a replacement by itself.
    pub fn fixes(self, edits: Value) -> Self {
        edits.as_object().unwrap().iter().fold(self, |table, (path, value)| table.replaces(json!({path: value})))
    }

    fn row(mut self, row: Row) -> Self {
        self.rows.push(row);
        self
    }

    pub async fn run(self) {
        let catalogue = fleetplane::clouds::catalogue();
        let schema = &catalogue.resource(self.kind).expect("the type is in the catalogue").schema;
        let mut uncovered = BTreeSet::new();
        declared(schema, "", &mut uncovered);
        let run = Run { app: App::start().await, table: &self };
        let (mut base, mut faults) = (self.base.clone(), Vec::new());
        run.apply(&base).await.unwrap();

        for row in &self.rows {
            let (Row::Update { edit, .. } | Row::Replace(edit) | Row::Refuse(edit) | Row::Rebase(edit)) = row;
            let edited = edited(&base, edit);
            let mut touched = BTreeSet::new();
            differing(schema, &base, &edited, "", &mut touched);
            let outcome = match row {
                Row::Update { expected, undone, .. } => run.update(&base, &edited, expected, *undone).await,
                Row::Replace(_) => run.forcing(&edited).await.map(|forcing| {
                    touched
                        .retain(|leaf| forcing.iter().any(|path| format!("{leaf}.").starts_with(&format!("{path}."))));
                }),
                Row::Refuse(_) => run.refused(&edited).await,
                Row::Rebase(_) => run.apply(&edited).await.map(|()| touched.clear()),
            };
            uncovered.retain(|leaf| !touched.contains(leaf));
            if matches!(row, Row::Update { undone: false, .. } | Row::Rebase(_)) {
                base = edited;
            }
            if let Err(fault) = outcome {
                faults.push(format!("{edit}\n    {fault}"));
                faults.extend(run.apply(&base).await.err());
            }
        }
        assert!(faults.is_empty(), "{}:\n{}", self.kind, faults.join("\n"));
        assert!(uncovered.is_empty(), "{} has no row for {uncovered:?}", self.kind);
        run.app.destroy("main").await;
    }
}

struct Run<'a> {
    app: App,
    table: &'a Table,
}

impl Run<'_> {
    fn document(&self, properties: &Value) -> Value {
        let mut resources = self.table.around.clone();
        resources[SUBJECT] = json!({"type": self.table.kind, "properties": properties});
        json!({"resources": resources})
    }

    /// The subject's planned change, or null.
    async fn change(&self, properties: &Value) -> Result<Value, String> {
        let reply = self.app.post("stacks/main/plan", self.document(properties)).await;
        let changes =
            reply.json["changes"].as_array().ok_or_else(|| format!("the plan was refused: {}", reply.text))?;
        Ok(changes.iter().find(|change| change["resource"] == SUBJECT).cloned().unwrap_or_default())
    }

    async fn refused(&self, properties: &Value) -> Result<(), String> {
        let reply = self.app.post("stacks/main/plan", self.document(properties)).await;
        if reply.status == 422 { Ok(()) } else { Err(format!("the plan was not refused: {}", reply.text)) }
    }

    /// Succeeds, and leaves nothing to plan.
    async fn apply(&self, properties: &Value) -> Result<(), String> {
        let reply = self.app.put("stacks/main?wait=60&allowDestroy=*", self.document(properties)).await;
        if reply.json["state"] != "succeeded" {
            return Err(format!("the apply did not succeed: {}", reply.text));
        }
        match self.change(properties).await? {
            Value::Null => Ok(()),
            change => Err(format!("the same document plans {change}")),
        }
    }

    async fn seen(&self) -> Value {
        let resource = self.app.get(&format!("stacks/main/resources/{SUBJECT}")).await.expect(200);
        (self.table.viewer)(&self.app.cloud.resources().await, resource["status"]["cloudId"].as_str().unwrap())
    }

    async fn update(&self, base: &Value, edited: &Value, expected: &Value, undone: bool) -> Result<(), String> {
        let change = self.change(edited).await?;
        if change["action"] != "update" {
            return Err(format!("planned {change}, not an update"));
        }
        self.expect(expected, false, "before the edit").await?;
        self.apply(edited).await?;
        self.expect(expected, true, "after the edit").await?;
        if undone {
            self.apply(base).await.map_err(|fault| format!("undoing it: {fault}"))?;
            self.expect(expected, false, "after undoing it").await?;
        }
        Ok(())
    }

    /// Every expectation holds, or none does.
    async fn expect(&self, expected: &Value, held: bool, when: &str) -> Result<(), String> {
        let seen = self.seen().await;
        for (path, value) in expected.as_object().unwrap() {
            let found = at(&seen, path);
            if holds(found, value) != held {
                return Err(format!("{when}, {path} is {found}"));
            }
        }
        Ok(())
    }

    /// The paths, less list indexes, that force the planned replacement.
    async fn forcing(&self, edited: &Value) -> Result<Vec<String>, String> {
        let change = self.change(edited).await?;
        if change["action"] != "replace" {
            return Err(format!("planned {change}, not a replacement"));
        }
        let forcing = change["diff"].as_array().unwrap().iter().filter(|diff| diff["forcesReplacement"] == true);
        let keys = |diff: &Value| {
            let Path(segments) = diff["path"].as_str().unwrap().parse().unwrap();
            Path(segments.into_iter().filter(|segment| matches!(segment, Segment::Key(_))).collect()).to_string()
        };
        // A changed map entry stands for its map.
        Ok(forcing
            .map(keys)
            .flat_map(|path| [path.rsplit_once('.').map(|(map, _)| format!("{map}.*")), Some(path)])
            .flatten()
            .collect())
    }
}

/// The stored body of the resource with this ID, or null.
pub fn body_of(resources: &[Value], id: &str) -> Value {
    let found = resources.iter().find(|resource| resource["id"].as_str().unwrap().eq_ignore_ascii_case(id));
    found.map(|resource| resource["body"].clone()).unwrap_or_default()
}

fn leaf(prefix: &str, name: &str, shape: &Shape) -> String {
    format!("{prefix}{name}{}", if matches!(shape, Shape::Map(_)) { ".*" } else { "" })
}

/// The dotted paths of the inputs that hold no further properties.
fn declared(block: &Block, prefix: &str, leaves: &mut BTreeSet<String>) {
    for property in block.inputs() {
        match property.shape.block() {
            Some(inner) => declared(inner, &format!("{prefix}{}.", property.name), leaves),
            None => drop(leaves.insert(leaf(prefix, property.name, &property.shape))),
        }
    }
}

/// Those among them on which two documents differ.
fn differing(block: &Block, before: &Value, after: &Value, prefix: &str, leaves: &mut BTreeSet<String>) {
    let items = |value: &Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
    let (before, after) = (items(before), items(after));
    for index in 0..before.len().max(after.len()) {
        for property in block.inputs() {
            let [before, after] =
                [&before, &after].map(|side| side.get(index).map_or(&Value::Null, |item| &item[property.name]));
            match property.shape.block() {
                _ if before == after => {}
                Some(inner) if matches!(property.shape, Shape::Map(_)) => {
                    let [before, after] = [before, after]
                        .map(|map| map.as_object().into_iter().flat_map(|map| map.values().cloned()).collect());
                    differing(inner, &before, &after, &format!("{prefix}{}.", property.name), leaves);
                }
                Some(inner) => differing(inner, before, after, &format!("{prefix}{}.", property.name), leaves),
                None => drop(leaves.insert(leaf(prefix, property.name, &property.shape))),
            }
        }
    }
}
