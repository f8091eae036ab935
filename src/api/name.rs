//! The rule for the names of projects, stacks, connections and webhooks.

use super::{Code, Problem};

pub const LONGEST_NAME: usize = 63;
/// The rule, for the OpenAPI document.
pub const NAME_PATTERN: &str = "^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$";

pub fn is_name_character(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '.' | '_' | '-')
}

pub fn is_name(text: &str) -> bool {
    text.len() <= LONGEST_NAME
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(is_name_character)
}

/// Refuses to create something under a name that breaks the rule.
pub fn check_name(kind: &str, name: &str) -> Result<(), Problem> {
    if is_name(name) {
        return Ok(());
    }
    let rule = format!("1 to {LONGEST_NAME} letters, digits, `.`, `_` or `-`, and starts with a letter or digit");
    Err(Problem::new(Code::InvalidRequest, format!("a {kind}'s name is {rule}")))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_documented_pattern_is_the_rule(text in "[aZ0._ é-]{0,3}(x{60})?[aZ0._ é-]{0,3}") {
            prop_assert_eq!(is_name(&text), regex::Regex::new(NAME_PATTERN).unwrap().is_match(&text));
        }
    }
}
