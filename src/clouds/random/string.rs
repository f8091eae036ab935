//! Random text, for suffixes and passwords.

use itertools::Itertools;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::model::schema::*;
use crate::model::{Json, Object, Rule};

const LONGEST: i64 = 4096;

/// Each class's switch, its minimum and its characters.
const CLASSES: [(&str, &str, &str); 4] = [
    ("upper", "minUpper", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
    ("lower", "minLower", "abcdefghijklmnopqrstuvwxyz"),
    ("numeric", "minNumeric", "0123456789"),
    ("special", "minSpecial", "!@#$%&*()-_=+[]{}<>:?"),
];

pub fn inputs() -> Block {
    let minimum = |name| integer(name).range(0, LONGEST).default(0);
    let properties = vec![
        integer("length").range(1, LONGEST).required().doc("The number of characters."),
        flag("upper").default(true).doc("Whether to draw on capital letters."),
        flag("lower").default(true).doc("Whether to draw on small letters."),
        flag("numeric").aliases(&["number"]).default(true).doc("Whether to draw on digits."),
        flag("special").default(true).doc("Whether to draw on punctuation."),
        minimum("minUpper").doc("The fewest capital letters."),
        minimum("minLower").doc("The fewest small letters."),
        minimum("minNumeric").doc("The fewest digits."),
        minimum("minSpecial").doc("The fewest punctuation marks."),
        text("overrideSpecial").length(1, 1024).doc("The punctuation to use, in place of `!@#$%&*()-_=+[]{}<>:?`."),
    ];
    let rules = vec![
        Rule {
            at: "length",
            message: "must be at least the sum of the minimums",
            holds: |text| {
                Some(CLASSES.iter().filter_map(|(_, minimum, _)| text.integer(minimum)).sum()) <= text.integer("length")
            },
        },
        Rule {
            at: "lower",
            message: "at least one of `upper`, `lower`, `numeric` and `special` must be true",
            holds: |text| CLASSES.iter().any(|(switch, ..)| text.on(switch)),
        },
    ];
    Block { properties, rules }
}

/// `rand`'s thread generator is cryptographically secure.
pub fn generate(inputs: &Object) -> String {
    let count = |name| inputs.get(name).and_then(Json::as_u64).unwrap_or_default() as usize;
    let (mut rng, mut drawn, mut allowed) = (rand::rng(), Vec::new(), Vec::new());
    for (switch, minimum, characters) in CLASSES {
        let own = inputs.get("overrideSpecial").and_then(Json::as_str).filter(|_| switch == "special");
        let class = own.unwrap_or(characters).chars().collect_vec();
        drawn.extend((0..count(minimum)).filter_map(|_| class.choose(&mut rng).copied()));
        if inputs.get(switch).is_none_or(|on| on == true) {
            allowed.extend(class);
        }
    }
    drawn.extend((drawn.len()..count("length")).filter_map(|_| allowed.choose(&mut rng).copied()));
    drawn.shuffle(&mut rng);
    drawn.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn minimums_switches_and_own_punctuation_are_obeyed() {
        let inputs = json!({"length": 12, "upper": false, "minNumeric": 5, "minSpecial": 6, "overrideSpecial": "é~"});
        for _ in 0..100 {
            let text = generate(inputs.as_object().unwrap());
            let count = |class: fn(&char) -> bool| text.chars().filter(class).count();
            assert_eq!(count(|c| matches!(c, 'a'..='z' | '0'..='9' | 'é' | '~')), 12, "{text}");
            assert!(count(char::is_ascii_digit) >= 5 && count(|c| "é~".contains(*c)) >= 6, "{text}");
        }
    }
}
