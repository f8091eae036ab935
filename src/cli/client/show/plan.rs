//! What is about to change.

use std::collections::HashSet;

use itertools::Itertools;

use super::{columns, count, values, warning};
use crate::cli::client::tone::Tone;
use crate::model::operation::Action;
use crate::model::stack::{Change, Plan, Rename, Resource};

/// With more new resources than this, each gets one line.
const CREATES_IN_FULL: usize = 20;
const ACTIONS: [Action; 5] = [Action::Create, Action::Import, Action::Update, Action::Replace, Action::Delete];

fn sign(action: Action) -> (&'static str, Tone) {
    match action {
        Action::Create => ("+", Tone::Good),
        Action::Import => ("←", Tone::Accent),
        Action::Update | Action::None => ("~", Tone::Caution),
        Action::Replace => ("±", Tone::Bad),
        Action::Delete => ("-", Tone::Bad),
    }
}

pub fn plan(plan: &Plan, verbose: bool) -> Vec<String> {
    let (forgotten, changed): (Vec<_>, Vec<_>) = plan.changes.iter().partition(|change| only_forgets(change));
    let counts = changed.iter().counts_by(|change| change.action);
    let is_brief = !verbose && counts.get(&Action::Create).is_some_and(|creates| *creates > CREATES_IN_FULL);
    let mut lines = vec![String::new()];
    lines.extend(plan.renames.iter().map(rename));
    // What destroys comes last, next to the question.
    for change in plan.changes.iter().sorted_by_key(|change| (change.destructive, is_brief.then_some(&change.resource)))
    {
        lines.push(title(change));
        if !(change.diff.is_empty() || is_brief && change.action == Action::Create) {
            lines.extend(details(change).map(|line| format!("      {line}")).chain([String::new()]));
        }
    }
    if lines.last().is_some_and(|line| !line.is_empty()) {
        lines.push(String::new());
    }
    lines.extend(plan.warnings.iter().map(|text| warning(text)));

    let tally = |action| Some(sign(action).1.bold(format_args!("{} to {action}", counts.get(&action)?)));
    let harmless =
        [(plan.renames.len(), "rename"), (forgotten.len(), "forget")].into_iter().filter(|(all, _)| *all > 0);
    let harmless = harmless.map(|(all, verb)| Tone::Accent.bold(format_args!("{all} to {verb}")));
    lines.push(match harmless.chain(ACTIONS.into_iter().filter_map(tally)).join(", ") {
        tallies if tallies.is_empty() && plan.revises => "No resource changes, but the document differs.".into(),
        tallies if tallies.is_empty() => "No resource changes.".into(),
        tallies if is_brief => format!("{tallies}. {}", Tone::Faint.paint("--verbose shows the new ones' properties.")),
        tallies => format!("{tallies}."),
    });
    lines.push(String::new());
    lines
}

fn rename(Rename { from, to }: &Rename) -> String {
    format!("  {} {} to {}", Tone::Accent.bold("→ rename"), Tone::Plain.bold(from), Tone::Plain.bold(to))
}

pub fn only_forgets(change: &Change) -> bool {
    change.action == Action::Delete && !change.destructive
}

fn title(change @ Change { resource, kind, action, destructive, .. }: &Change) -> String {
    let (sign, tone) = sign(*action);
    let (verb, tone) = if only_forgets(change) { ("forget", Tone::Caution) } else { (action.as_str(), tone) };
    let note = match (action, destructive) {
        (Action::Delete, false) => Tone::Faint.paint("  (nothing in the cloud is deleted)"),
        (Action::Update | Action::Import, true) => Tone::Bad.bold("  (destroys part of it)"),
        _ => String::new(),
    };
    format!(
        "  {} {}  {}{note}",
        tone.bold(format_args!("{sign} {verb}")),
        Tone::Plain.bold(resource),
        Tone::Faint.paint(kind)
    )
}

fn details(change: &Change) -> impl Iterator<Item = String> {
    change.diff.iter().flat_map(|diff| {
        let mut lines = match change.action {
            Action::Create => values::entry(&diff.path, &diff.after, Tone::Good),
            _ => values::change(&diff.path, &diff.before, &diff.after),
        };
        if let Some(first) = lines.first_mut().filter(|_| diff.forces_replacement) {
            *first += &Tone::Bad.bold("  (forces replacement)");
        }
        lines
    })
}

/// The resources that go with a stack.
pub fn doomed(resources: &[Resource], spared: &HashSet<&str>) -> Vec<String> {
    let row = |resource: &Resource| {
        let fate = match spared.contains(&*resource.name) {
            _ if resource.options["protect"] == true => Tone::Accent.bold("! protected"),
            true => Tone::Caution.bold("- forget"),
            false => Tone::Bad.bold("- delete"),
        };
        let machines = resource.status.capacity.map(|capacity| count(capacity.actual as usize, "machine"));
        [fate, Tone::Plain.bold(&resource.name), Tone::Faint.paint(&resource.kind), machines.unwrap_or_default()]
    };
    let rows = columns("  ", &resources.iter().map(row).collect_vec());
    [String::new()].into_iter().chain(rows).chain([String::new()]).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_plan_reads_as_a_diff_with_what_destroys_last() {
        let diff = |path, before, after, forces| json!({"path": path, "before": before, "after": after, "forcesReplacement": forces});
        let change = |name, action, destructive, diff| json!({"resource": name, "type": "T", "action": action, "destructive": destructive, "diff": diff});
        let changes = [
            change("old\u{1b}[2J", "replace", true, vec![diff("zones", json!(["1"]), json!(["1", "2"]), true)]),
            change(
                "new",
                "create",
                false,
                vec![diff("nics", json!(null), json!([{"id": "[unknown]", "n": 1}]), false)],
            ),
            change(
                "web",
                "update",
                false,
                vec![
                    diff("tags.a", json!("x"), json!(null), false),
                    diff("script", json!("a\nb"), json!("a\nc"), false),
                ],
            ),
        ];
        let shown = plan(
            &serde_json::from_value(
                json!({"digest": "", "changes": changes, "renames": [], "revises": true, "warnings": ["w"]}),
            )
            .unwrap(),
            false,
        );
        let expected = r#"
  + create new  T
      nics:
        - id: (known after apply)
          n: 1

  ~ update web  T
      - tags.a: "x"
      ~ script:
          - | a
          - | b
          + | a
          + | c

  ± replace old\u001b[2J  T
      ~ zones: ["1"] → ["1", "2"]  (forces replacement)

warning: w
1 to create, 1 to update, 1 to replace.
"#;
        assert_eq!(console::strip_ansi_codes(&shown.join("\n")), expected);
    }
}
