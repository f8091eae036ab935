//! Stacks, resources, machines and events as they are.

use chrono::Local;
use itertools::Itertools;

use super::values::{change, section};
use super::{columns, failure};
use crate::cli::client::tone::Tone;
use crate::model::Instance;
use crate::model::event::Event;
use crate::model::stack::{Resource, ResourceStatus, Stack};

/// A state, or the end of an event's type.
fn tone(word: &str) -> Tone {
    match word {
        "ready" | "succeeded" => Tone::Good,
        "failed" => Tone::Bad,
        "drifted" | "untracked" | "cancelled" => Tone::Caution,
        _ => Tone::Accent,
    }
}

fn state(word: &str, drifted: bool) -> String {
    let drift = if drifted { Tone::Caution.paint(", drifted") } else { String::new() };
    tone(word).paint(word) + &drift
}

fn table<const N: usize>(titles: [&str; N], rows: impl Iterator<Item = [String; N]>, if_empty: &str) -> Vec<String> {
    let rows = [titles.map(|title| Tone::Faint.paint(title))].into_iter().chain(rows).collect_vec();
    if rows.len() == 1 { vec![if_empty.to_owned()] } else { columns("", &rows) }
}

fn labels(stack: &Stack) -> String {
    Tone::Faint.paint(stack.labels.iter().map(|(key, value)| format!("{key}={value}")).join(" "))
}

fn machines(status: &ResourceStatus) -> String {
    let Some(capacity) = status.capacity else { return String::new() };
    let tone = if capacity.actual == capacity.desired { Tone::Plain } else { Tone::Caution };
    tone.paint(format_args!("{} of {}", capacity.actual, capacity.desired))
}

pub fn stacks(stacks: &[Stack]) -> Vec<String> {
    let row = |stack: &Stack| {
        [
            Tone::Plain.bold(&stack.name),
            state(stack.state.as_str(), stack.drifted),
            stack.resource_count.to_string(),
            stack.revision.to_string(),
            labels(stack),
        ]
    };
    table(
        ["STACK", "STATE", "RESOURCES", "REVISION", "LABELS"],
        stacks.iter().map(row),
        "No stacks yet. `fleetplane apply PATH` makes one.",
    )
}

pub fn stack(stack: &Stack, resources: &[Resource]) -> Vec<String> {
    let (name, health) = (Tone::Plain.bold(&stack.name), state(stack.state.as_str(), stack.drifted));
    let mut lines = vec![format!("{name}  {health}  revision {}  {}", stack.revision, labels(stack)), String::new()];
    let row = |Resource { name, kind, status, .. }: &Resource| {
        [
            Tone::Plain.paint(name),
            Tone::Faint.paint(kind),
            state(status.state.as_str(), !status.drift.is_empty()),
            machines(status),
        ]
    };
    lines.extend(table(["RESOURCE", "TYPE", "STATE", "MACHINES"], resources.iter().map(row), "No resources."));
    for Resource { name, status, .. } in resources {
        lines.extend(trouble(name, status));
    }
    lines.extend(section("Outputs", &stack.outputs));
    lines
}

pub fn resource(Resource { name, kind, status, options, .. }: &Resource) -> Vec<String> {
    let facts = [
        ("Type", Tone::Plain.paint(kind)),
        ("State", state(status.state.as_str(), !status.drift.is_empty())),
        ("Machines", machines(status)),
        ("Cloud ID", Tone::Plain.paint(status.cloud_id.as_deref().unwrap_or_default())),
        ("Depends on", Tone::Plain.paint(status.dependencies.join(", "))),
    ];
    let facts =
        facts.into_iter().filter(|(_, fact)| !fact.is_empty()).map(|(title, fact)| [Tone::Faint.paint(title), fact]);
    let mut lines = vec![Tone::Plain.bold(name)];
    lines.extend(columns("  ", &facts.collect_vec()));
    lines.extend(trouble(name, status));

    let object = |value: &crate::model::Json| value.as_object().cloned().unwrap_or_default();
    let mut outputs = object(&status.outputs);
    outputs.retain(|name, value| status.inputs[name] != *value);
    for (title, values) in [("Properties", object(&status.inputs)), ("Options", object(options)), ("Outputs", outputs)]
    {
        lines.extend(section(title, &values));
    }
    lines
}

fn trouble(name: &str, status: &ResourceStatus) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(error) = &status.error {
        lines.extend([String::new(), Tone::Bad.bold(format_args!("{name} failed"))]);
        lines.extend(failure("  ", error, Tone::Plain));
    }
    if !status.drift.is_empty() {
        lines.extend([String::new(), Tone::Caution.bold(format_args!("{name} was changed in the cloud"))]);
    }
    for drift in &status.drift {
        let gone = || vec![Tone::Bad.paint("It is gone.")];
        let shown = if drift.path.is_empty() { gone() } else { change(&drift.path, &drift.desired, &drift.actual) };
        lines.extend(shown.iter().map(|line| format!("  {line}")));
    }
    lines
}

pub fn instances(instances: &[Instance]) -> Vec<String> {
    let row = |Instance { name, state, size, zone, spot, node_type, .. }: &Instance| {
        let spot = spot.map(|spot| if spot { "yes" } else { "no" });
        [Some(&**name), Some(state), size.as_deref(), zone.as_deref(), spot, node_type.as_deref()]
            .map(|cell| Tone::Plain.paint(cell.unwrap_or("-")))
    };
    table(
        ["MACHINE", "STATE", "SIZE", "ZONE", "SPOT", "NODE TYPE"],
        instances.iter().map(row),
        "The cloud lists no machines.",
    )
}

pub fn event(Event { kind, timestamp, actor, data, .. }: &Event) -> String {
    let subject = ["stack", "name"].iter().filter_map(|key| data[key].as_str()).join("/");
    let error = data["error"]["message"].as_str().map(|message| Tone::Bad.paint(format_args!("  {message}")));
    format!(
        "{}  {}  {}  {}{}",
        Tone::Faint.paint(timestamp.with_timezone(&Local).format("%T")),
        tone(kind.as_str().rsplit('.').next().unwrap_or_default()).paint(format_args!("{:19}", kind.as_str())),
        Tone::Plain.paint(subject),
        Tone::Faint.paint(actor),
        error.unwrap_or_default(),
    )
}
