//! How much of a source line can be shown, given that output is kept in build logs.
//!
//! A line alone does not tell whether it is inside a secret, so all of it is hidden but what is known to be public:
//! the names of properties, and the words that the fault itself gives, since the server never quotes a secret.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::clouds;
use crate::model::schema::Block;
use crate::model::{Fault, Segment};

const HIDDEN: char = '…';
/// Common names other than those of properties, folded.
const KEYWORDS: [&str; 8] = ["type", "properties", "options", "count", "foreach", "default", "value", "source"];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Shown or hidden whole: an address or a reference is one word.
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w./-]+"));
/// What follows a word that names something.
static NAMING: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^["']?\s*[:={]\s*"#));
/// Text between shown words that is only syntax.
static SYNTAX: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^(\$\{|[\s"':=,./(){}\[\]-])*$"#));
/// What is kept at the start and at the end of hidden text.
static EDGES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^(["']?(?::\s[\s\[{]*|\s*=[\s\[{]*|\}|:)?\s*).*?(\$\{|[\]}]*,?\s["']?|[\]}]+)?$"#));
/// A name and one plain value.
static SETTING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^[\s-]*"?(\w+)"?\s*[:=]\s*("[\w ./-]*"|[\w./-]+),?\s*$"#));
/// A line that opens a Terraform block.
static HEADER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^(resource|data|variable|output|module|provider)( +"[\w-]+")+ *\{\s*$"#));

/// Makes `adminPassword` and `admin_password` one name.
fn folded(name: &str) -> String {
    name.to_ascii_lowercase().replace('_', "")
}

/// Every spelling of every type's properties, folded.
#[derive(Default)]
pub struct Names {
    all: HashSet<String>,
    /// Those that are secret in any type.
    secret: HashSet<String>,
}

impl Names {
    pub fn of_catalogue() -> Self {
        let mut names = Self::default();
        clouds::catalogue().types().iter().for_each(|kind| names.add(&kind.schema));
        names
    }

    fn add(&mut self, block: &Block) {
        for property in &block.properties {
            let spellings = [&[property.name], property.aliases, property.terraform].concat();
            self.all.extend(spellings.iter().copied().map(folded));
            self.secret.extend(spellings.into_iter().filter(|_| property.secret).map(folded));
            property.shape.block().into_iter().for_each(|inner| self.add(inner));
        }
    }

    /// The line less what may be a secret, and where in that the character at byte `at` has gone, in characters.
    pub fn mask(&self, line: &str, at: usize, fault: &Fault) -> (String, usize) {
        let (mut shown, mut caret, mut end) = (String::new(), 0, 0);
        for public in self.public(line, fault).into_iter().chain(std::iter::once(line.len()..line.len())) {
            let between = abridged(&line[end..public.start]);
            if (end..public.start).contains(&at) {
                let kept = between.chars().take_while(|letter| *letter != HIDDEN).count();
                caret = shown.chars().count() + line[end..at].chars().count().min(kept);
            }
            shown += &between;
            if (public.start..=public.end).contains(&at) {
                caret = shown.chars().count() + line[public.start..at].chars().count();
            }
            shown += &line[public.clone()];
            end = public.end;
        }
        (shown, caret)
    }

    /// In order.
    fn public(&self, line: &str, fault: &Fault) -> Vec<Range<usize>> {
        let keys = fault.path.iter().filter_map(|segment| match segment {
            Segment::Key(key) => Some(folded(key)),
            _ => None,
        });
        let keys = keys.collect_vec();
        if HEADER.is_match(line) || self.sets_public_property(line, &keys) {
            return std::iter::once(0..line.len()).collect();
        }
        let quotations = fault.message.split('`').skip(1).step_by(2);
        let quoted: HashSet<_> = quotations.flat_map(|text| WORD.find_iter(text)).map(|word| word.as_str()).collect();
        let is_name = |name: String| keys.contains(&name) || self.all.contains(&name) || KEYWORDS.contains(&&*name);
        let public = WORD.find_iter(line).filter(|word| {
            let (before, text, after) = (&line[..word.start()], word.as_str(), &line[word.end()..]);
            let is_reference = before.ends_with("${") || text.starts_with("var.") || text.starts_with("local.");
            quoted.contains(text)
                || (is_reference && text.split('.').any(|part| quoted.contains(part)))
                || (NAMING.is_match(after) && is_name(folded(text)))
        });
        public.map(|word| word.range()).collect()
    }

    /// Whether the line only gives a plain value to the property at fault, which is not a secret or inside one.
    fn sets_public_property(&self, line: &str, keys: &[String]) -> bool {
        let [section, _, part, inside @ ..] = keys else { return false };
        (section == "resources" && part == "properties")
            && inside.iter().all(|key| self.all.contains(key) && !self.secret.contains(key))
            && SETTING.captures(line).is_some_and(|setting| inside.last() == Some(&folded(&setting[1])))
    }
}

fn abridged(text: &str) -> String {
    if SYNTAX.is_match(text) {
        return text.to_owned();
    }
    let edges = EDGES.captures(text);
    let edge = |index| edges.as_ref().and_then(|edges| edges.get(index)).map_or("", |edge| edge.as_str());
    format!("{}{HIDDEN}{}", edge(1), edge(2))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    static NAMES: LazyLock<Names> = LazyLock::new(Names::of_catalogue);

    fn fault(property: &str, message: &str) -> Fault {
        Fault::new(format!("resources.web.properties.{property}").parse().unwrap(), message)
    }

    #[test]
    fn only_names_and_what_the_fault_quotes_are_shown() {
        for (line, property, message, expected) in [
            ("  admin_password = \"a=b\"", "osProfile", "", "  admin_password = …"),
            ("  adminPasword: x", "adminPasword", "did you mean `adminPassword`?", "  adminPasword: …"),
            ("  adminPassword: web", "osProfile.linuxConfiguration.adminPassword", "", "  adminPassword: …"),
            ("    aHVudGVyMg==", "osProfile.customData", "", "    …"),
            ("  name: x", "sensitiveBody.name", "", "  name: …"),
            (
                "  content: x",
                "osProfile.windowsConfiguration.additionalUnattendContents[0].content",
                "",
                "  content: …",
            ),
            (r#"  {"key1": "AAAA", "sas": "${typo}"}"#, "extensions", "`typo` is unknown", r#"  …${typo}"}"#),
            ("  instances: {fn::secret: x}", "instances", "", "  instances: {…}"),
            (
                "  addressPrefixes: [10.20.1.0/33]",
                "addressPrefixes[0]",
                "such as `10.0.0.0/16`",
                "  addressPrefixes: […]",
            ),
            ("  subnetId: ${subnet.idd}", "subnetId", "has no `idd`", "  subnetId: ${subnet.idd}"),
            ("  instances: many", "instances", "", "  instances: many"),
            ("  sku_name = \"Standard D2\"", "sku_name", "", "  sku_name = \"Standard D2\""),
            ("resource \"azurerm_subnet\" \"a\" {", "name", "", "resource \"azurerm_subnet\" \"a\" {"),
        ] {
            assert_eq!(NAMES.mask(line, 0, &fault(property, message)).0, expected);
        }
    }

    #[test]
    fn the_caret_follows_its_character_or_what_hides_it() {
        let line = "{name: élan-vital, tgs: 1}";
        let mask = |piece| NAMES.mask(line, line.find(piece).unwrap(), &fault("tgs", ""));
        assert_eq!(mask("tgs"), ("{name: …, tgs: …}".into(), 10));
        assert_eq!(mask("vital").1, 7);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_surroundings_bring_a_secret_out(before in "[ -~é]{0,20}", after in "[ -~é]{0,20}", at in 0..2usize) {
            let line = format!("{before}hunter2{after}");
            let (shown, caret) = NAMES.mask(&line, at * before.len(), &fault("osProfile.customData", "`typo`"));
            prop_assert!(!shown.contains("hunter2") && caret <= shown.chars().count());
        }
    }
}
