//! Documents from source to values, against a small catalogue.

mod catalogue;
mod fuzz;
mod limits;
mod modules;
mod native;
mod opentofu;
mod secrets;
mod terraform;

use std::collections::BTreeMap;

use bytes::Bytes;
use serde_json::json;

use self::catalogue::CATALOGUE;
use super::*;

fn bytes(text: &str) -> Bytes {
    Bytes::copy_from_slice(text.as_bytes())
}

fn yaml(text: &str) -> Source {
    Source::Yaml(bytes(text))
}

fn json(value: &Json) -> Source {
    Source::Json(value.to_string().into())
}

fn files(files: &[(&str, &str)]) -> Source {
    Source::Files { files: files.iter().map(|(name, text)| (name.to_string(), bytes(text))).collect(), variables: None }
}

fn hcl(text: &str) -> Source {
    files(&[("main.tf", text)])
}

/// Lowers as the engine does: over what is `stored`, answering lookups until none is wanted.
fn lower_over(stored: &Document, lower: impl Fn(&Context<'_>) -> Document) -> Document {
    let resources = stored.resources.iter().map(|(name, definition)| (name.as_str(), definition)).collect();
    let mut pins = stored.frame.pins.clone();
    loop {
        let frame = &stored.frame;
        let document = lower(&Context {
            catalogue: &CATALOGUE,
            project: "shop",
            stack: "main",
            resources: &resources,
            frame,
            pins: &pins,
        });
        if document.wanted.is_empty() {
            return document;
        }
        pins.extend(document.wanted.iter().map(catalogue::answer));
    }
}

fn put_over(stored: &Document, source: Source) -> Document {
    let parsed = parse(source).unwrap();
    lower_over(stored, |context| parsed.lower(context))
}

fn put_resource(stored: &Document, name: &str, body: &Json, literal: bool) -> Document {
    let parsed = parse(json(body)).unwrap();
    lower_over(stored, |context| parsed.lower_resource(name, literal, context))
}

fn lower(source: Source) -> Document {
    put_over(&Document::default(), source)
}

/// A document with no faults, after a trip through storage.
#[track_caller]
fn sound(document: Document) -> Document {
    assert_eq!(document.faults, []);
    let stored = serde_json::to_string(&(&document.resources, &document.frame)).unwrap();
    let (resources, frame): (BTreeMap<String, Definition>, Frame) = serde_json::from_str(&stored).unwrap();
    assert_eq!((&resources, &frame), (&document.resources, &document.frame));
    Document { resources, frame, ..document }
}

#[track_caller]
fn read(source: Source) -> Document {
    sound(lower(source))
}

/// Each fault as `line path: message`.
fn faults(source: Source) -> Vec<String> {
    let faults = match parse(source) {
        Ok(parsed) => lower_over(&Document::default(), |context| parsed.lower(context)).faults,
        Err(ParseError::Syntax(faults)) => faults,
        Err(ParseError::Limit(fault)) => vec![fault],
    };
    faults.iter().map(|fault| format!("{} {}: {}", fault.line.unwrap_or_default(), fault.path, fault.message)).collect()
}

/// The faults are these, in order; `…` in an expectation stands for any text.
#[track_caller]
fn assert_faults(source: Source, expected: &[&str]) {
    let found = faults(source);
    let fits = |fault: &str, pattern: &str| {
        regex::Regex::new(&format!("^{}", regex::escape(pattern).replace('…', ".*"))).unwrap().is_match(fault)
    };
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(|(fault, pattern)| fits(fault, pattern)),
        "{found:#?}"
    );
}

/// What a document comes to once every resource exists.
#[derive(Default)]
struct Applied {
    resources: BTreeMap<String, Value>,
    outputs: BTreeMap<String, Value>,
    faults: Vec<Fault>,
}

impl Applied {
    fn of(document: &Document) -> Self {
        let mut applied = Self::default();
        let names: Vec<_> = document.resources.keys().collect();
        let needs = |own: &Definition| own.references.iter().map(|name| names.binary_search(&name).unwrap()).collect();
        let order = graph::order(&document.resources.values().map(needs).collect::<Vec<_>>());
        assert_eq!(order.cycles.len(), 0);
        for name in order.sequence.into_iter().map(|index| names[index]) {
            let definition = &document.resources[name];
            let schema = &CATALOGUE.resource(&definition.kind).unwrap().schema;
            let value = applied.evaluate(document, &definition.properties, &definition.references);
            let mut value = schema.with_defaults(schema.conform(value, &mut applied.faults));
            if let Value::Map(members) = &mut value {
                members.extend([
                    ("id".into(), format!("id/{name}").into()),
                    ("addresses".into(), json!(["10.0.0.4", "10.0.0.5"]).into()),
                ]);
            }
            applied.resources.insert(name.clone(), value);
        }
        for (name, output) in &document.frame.outputs {
            let value = applied.evaluate(document, output, &document.frame.references);
            applied.outputs.insert(name.clone(), value);
        }
        applied
    }

    fn evaluate(&mut self, document: &Document, expr: &Expr, references: &BTreeSet<String>) -> Value {
        let mut pins = document.frame.pins.clone();
        loop {
            let mut evaluator = Evaluator::new(&CATALOGUE, &pins);
            let resource = |name: &str| self.resources.get(references.get(name).expect("what is read is referenced"));
            let value = evaluator.evaluate(expr, &resource, &mut self.faults);
            if evaluator.wanted.is_empty() {
                return value;
            }
            pins.extend(evaluator.wanted.iter().map(catalogue::answer).collect::<Vec<_>>());
        }
    }

    #[track_caller]
    fn property(&self, resource: &str, path: &str) -> &Value {
        assert_eq!(self.faults, []);
        self.resources[resource].at(&path.parse::<Path>().unwrap())
    }

    #[track_caller]
    fn outputs(&self) -> Json {
        assert_eq!(self.faults, []);
        Value::Map(self.outputs.clone()).masked()
    }
}

fn applied(source: Source) -> Applied {
    Applied::of(&read(source))
}

/// The document as a revision returns it.
fn read_back(document: &Document) -> Json {
    let resource = |own: &Definition| json!({"type": own.kind, "properties": own.written.properties, "options": own.written.options});
    let mut whole = document.frame.written.clone();
    whole.insert(
        "resources".into(),
        document.resources.iter().map(|(name, own)| (name.clone(), resource(own))).collect(),
    );
    whole.into()
}
