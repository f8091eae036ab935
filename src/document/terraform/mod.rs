//! Terraform files. A resource's name is its address.
//!
//! [`sources`] parses the files, [`outline`] lists what each module declares, [`declaration`] compiles that to
//! expressions, [`order`] sorts them and finds the secrets, and [`lower`] evaluates them for each instance.

mod adapt;
mod body;
mod declaration;
mod define;
mod expansion;
mod expression;
mod fileset;
mod folder;
mod lower;
mod moves;
mod needed;
mod order;
mod outline;
mod printing;
mod providers;
mod references;
mod removed;
mod resource;
mod sources;
mod spot;
mod syntax;
mod template;
mod variables;
mod whitespace;
mod written;

use std::collections::HashMap;
use std::sync::Arc;

#[cfg(test)]
pub use expression::function_names;
pub use needed::files_needed;
pub use removed::Retained;
pub use sources::{Sources, is_configuration};

use self::folder::Folder;
use self::lower::Lowering;
use self::order::Index;
use self::outline::Outline;
use self::spot::Spot;
use super::eval::Machine;
use super::expr::{Dialect, Offset};
use super::report::Report;
use super::{Context, Document, Origin, graph};
use crate::model::{Fault, Path, Segment};

/// Where resources and outputs are in the files.
#[derive(Default)]
pub struct Places {
    resources: HashMap<String, Arc<Spot>>,
    outputs: HashMap<String, Offset>,
}

impl Sources {
    pub fn lower(&self, context: &Context<'_>) -> Document {
        let mut report = Report::default();
        self.faults.iter().for_each(|fault| report.add(fault.clone()));
        let outline = Outline::of(self, &mut report);
        if outline.items.is_empty() && report.faults.is_empty() {
            let message = "the root module declares nothing; to remove every resource, delete the stack";
            report.add(self.fault(Path::default(), 0, message));
        }
        let declarations = declaration::declare(context.catalogue, self, &outline, &mut report);
        let folder = Folder::new(&self.files);
        let mut machine = Machine::new(context.catalogue, context.pins);
        machine.files = Some(&folder);

        let index = Index::new(&declarations, &outline);
        let (order, marks) = (index.order(), index.trace(&mut machine));
        let mut lowering = Lowering::new(machine, report, self, &outline);
        for cycle in &order.cycles {
            let item = declarations[cycle[0]].item;
            let message = graph::describe_cycle(cycle, |index| &declarations[index].item.name);
            lowering.fault(item.path(), item.at, message);
        }
        for own in order.sequence.into_iter().map(|index| &declarations[index]) {
            lowering.evaluate(own, marks.get(&own.name));
        }
        lowering.finish()
    }

    pub fn locate(&self, places: &Places, fault: Fault) -> Fault {
        let (at, path) = match &*fault.path {
            _ if fault.line.is_some() => return fault,
            [Segment::Key(section), Segment::Key(name), rest @ ..] => match (section.as_str(), rest.split_first()) {
                ("outputs", _) if let Some(at) = places.outputs.get(name) => (*at, fault.path.clone()),
                ("resources", below) if let Some(spot) = places.resources.get(name) => match below {
                    Some((Segment::Key(part), inside)) if part == "properties" => {
                        let (at, spelled) = spot.find(inside);
                        (at, Path(fault.path[..3].to_vec()).join(&spelled))
                    }
                    _ => (spot.at, fault.path.clone()),
                },
                _ => return fault,
            },
            _ => return fault,
        };
        self.fault(path, at, respell(&fault.message))
    }
}

impl Lowering<'_> {
    fn finish(mut self) -> Document {
        self.finish_options();
        for failure in self.machine.take_failures() {
            self.report.fault(Path::default(), failure.message);
        }
        // Without this, instances that could not be counted would be planned as deleted.
        if let Some(at) = self.undecided.filter(|_| self.report.faults.is_empty() && self.machine.wanted.is_empty()) {
            self.fault(Path::default(), at, "the number of instances is not known");
        }
        self.frame.pins.extend(self.machine.used_pins());
        let Report { mut faults, warnings, .. } = self.report;
        faults
            .sort_by(|left, right| (&left.file, left.line, left.column).cmp(&(&right.file, right.line, right.column)));
        faults.dedup_by(|left, right| {
            (&left.file, left.line, &left.message) == (&right.file, right.line, &right.message)
        });
        Document {
            resources: self.resources,
            frame: self.frame,
            wanted: self.machine.wanted,
            expectations: self.expectations.into_values().collect(),
            faults,
            warnings,
            origin: Origin::Terraform(self.places),
        }
    }
}

/// A message with the native names that it quotes in Terraform's spelling.
fn respell(message: &str) -> String {
    let is_name = |text: &str| {
        text.starts_with(|first: char| first.is_ascii_lowercase())
            && text.chars().all(|own| own.is_ascii_alphanumeric() || own == '.')
    };
    let parts = message.split('`').enumerate().map(|(index, part)| match index % 2 == 1 && is_name(part) {
        true => Dialect::Terraform.respell(part),
        false => part.to_owned(),
    });
    parts.collect::<Vec<_>>().join("`")
}
