//! Seeded mutation of sound documents. `FLEETPLANE_FUZZ_CASES` sets how many each test tries.

use std::sync::LazyLock;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use regex::Regex;

use super::*;
use crate::document::terraform::function_names;

const FRAGMENTS: &[&str] = &[
    "${",
    "}",
    "$$",
    "%{",
    "~",
    "[",
    "]",
    "{",
    "(",
    ")",
    "\"",
    "'",
    ",",
    ":",
    "=",
    "\n",
    "  ",
    "*",
    "&a",
    "*a",
    "<<",
    "...",
    "é",
    "\0",
    "null",
    "true",
    "-1",
    "0",
    "0.5",
    "1e308",
    "9223372036854775808",
    "\"\"",
    "[]",
    "{}",
    "[secret]",
    "fn::secret",
    "fn::",
    "count",
];
const ARGUMENTS: &[&str] = &[
    "null",
    "true",
    "0",
    "-1",
    "2",
    "0.5",
    "128",
    "1e308",
    "-9223372036854775808",
    "18446744073709551615",
    "\"\"",
    "\"é😀\"",
    "\"/(a*)/\"",
    "\"%[0]-09.3d%\"",
    "\"%5.2v%x\"",
    "\"::/0\"",
    "\"0.0.0.0/0\"",
    "\"1.2.3.4/32\"",
    "\"NaN\"",
    "[]",
    "{}",
    "[null]",
    "[[], [1]]",
    "[1, \"a\"]",
    "{ a = [\"b\"] }",
    "toset([\"a\"])",
    "sensitive(\"s3cret\")",
    "[sensitive(\"s3cret\")]",
    "{ a = sensitive([\"s3cret\"]) }",
    "sensitive({ s3cret = [\"a\"] })",
    "azurerm_group.g",
    "azurerm_group.g.id",
    "[azurerm_group.g.id]",
];

fn cases() -> impl Iterator<Item = StdRng> {
    let count = std::env::var("FLEETPLANE_FUZZ_CASES").map_or(400, |count| count.parse().unwrap());
    (0..count).map(StdRng::seed_from_u64)
}

/// Changes whole tokens and lines, so that much of the result still parses.
fn mutate(text: &str, random: &mut StdRng) -> String {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)[\w-]+|.").unwrap());
    let mut parts: Vec<_> = match random.random_bool(0.3) {
        true => text.split_inclusive('\n').collect(),
        false => TOKEN.find_iter(text).map(|token| token.as_str()).collect(),
    };
    for _ in 0..random.random_range(1..4) {
        let at = random.random_range(0..parts.len());
        let is_word = |part: &str| part.starts_with(char::is_alphanumeric);
        let alike: Vec<_> = parts.iter().copied().filter(|part| is_word(part) == is_word(parts[at])).collect();
        match random.random_range(0..6) {
            0 => parts[at] = "",
            1 => parts.insert(at, FRAGMENTS.choose(random).unwrap()),
            2 => parts[at] = FRAGMENTS.choose(random).unwrap(),
            _ => parts[at] = alike.choose(random).unwrap(),
        }
    }
    parts.concat()
}

/// Shows the input of a case that panics.
struct Witness<'a>(&'a str);

impl Drop for Witness<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the input was:\n{}", self.0);
        }
    }
}

/// A source is refused with located faults, or else it can be stored and comes to known values.
fn exercise(source: Source) -> Result<(Document, Applied), Vec<Fault>> {
    let parsed = parse(source).map_err(|_| Vec::new())?;
    let document = lower_over(&Document::default(), |context| parsed.lower(context));
    let applied = Applied::of(&document);
    assert!(document.faults.iter().all(|fault| fault.line.is_some()), "{:?}", document.faults);
    if !document.faults.is_empty() {
        return Err(document.faults);
    }
    let is_known = !applied.resources.values().chain(applied.outputs.values()).any(Value::holds_unknown);
    assert!(is_known || !applied.faults.is_empty());
    Ok((sound(document), applied))
}

#[test]
fn mutated_native_documents_are_refused_or_survive_being_sent_back() {
    let as_json = |text: &str| format!("{:#}", read_back(&read(yaml(text)))).replace("[secret]", "word");
    let seeds =
        [native::PROGRAM.to_owned(), secrets::PROGRAM.to_owned(), as_json(native::PROGRAM), as_json(secrets::PROGRAM)];
    for mut random in cases() {
        let text = mutate(seeds.choose(&mut random).unwrap(), &mut random);
        let _witness = Witness(&text);
        let source = if text.starts_with('{') { Source::Json(bytes(&text)) } else { yaml(&text) };
        if let Ok((document, applied)) = exercise(source) {
            let again = Applied::of(&sound(put_over(&document, json(&read_back(&document)))));
            let revealed = |applied: Applied| Value::Map(applied.resources).revealed();
            assert_eq!(revealed(again), revealed(applied));
        }
    }
}

#[test]
fn mutated_terraform_is_refused_or_comes_to_values() {
    let seeds = [&modules::FILES[..], &[("main.tf", terraform::MODULE)], &[("main.tf", secrets::MODULE)]];
    let expressions: Vec<_> = opentofu::recorded().map(|(expression, _)| expression).collect();
    for mut random in cases() {
        let mut seed = seeds.choose(&mut random).unwrap().to_vec();
        let at = random.random_range(0..seed.len());
        let (text, expression) =
            (mutate(seed[at].1, &mut random), mutate(expressions.choose(&mut random).unwrap(), &mut random));
        let _witnesses = (Witness(&text), Witness(&expression));
        seed[at].1 = &text;
        exercise(files(&seed)).ok();
        exercise(opentofu::module(&expression)).ok();
    }
}

#[test]
fn no_function_panics_or_shows_a_secret_whatever_it_is_given() {
    let names: Vec<_> = function_names().filter(|name| *name != "nonsensitive").collect();
    for mut random in cases() {
        for name in names.sample(&mut random, 5) {
            let args: Vec<_> =
                (0..random.random_range(1..4)).map(|_| *ARGUMENTS.choose(&mut random).unwrap()).collect();
            let text = format!(
                "resource \"azurerm_group\" \"g\" {{}}\noutput \"o\" {{ value = {name}({}) }}",
                args.join(", ")
            );
            let _witness = Witness(&text);
            let shown = match exercise(hcl(&text)) {
                Ok((document, applied)) => {
                    format!("{} {:?} {:?}", read_back(&document), applied.outputs, applied.faults)
                }
                Err(faults) => format!("{faults:?}"),
            };
            assert!(!shown.contains("s3cret"), "{shown}");
        }
    }
}
