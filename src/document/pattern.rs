//! Regular expressions whose every step is charged to a [`Budget`].
//!
//! A search can take the size of the pattern times the bytes that it reads, and may read far past its match, so that
//! finding every match is quadratic. No matcher can be interrupted. So an automaton that is stepped from here first
//! finds how far the search will read, and only what has been paid for is matched.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use regex_automata::hybrid::dfa::{self, DFA};
use regex_automata::nfa::thompson::pikevm::{self, PikeVM};
use regex_automata::nfa::thompson::{self, NFA};
use regex_automata::util::captures::Captures;
use regex_automata::util::{iter, syntax};
use regex_automata::{Input, PatternID};

use super::budget::{Budget, fits};
use super::expr::{Outcome, Stop};

const LONGEST_SOURCE: usize = 8 << 10;
const LARGEST_PROGRAM: usize = 512 << 10;
const INVALID: &str = "the pattern is not a regular expression, or is too large";

/// What has been compiled, by its source: each pattern is paid for once. `None` is one that failed.
pub type Patterns = HashMap<String, Option<Arc<Pattern>>>;

pub struct Pattern {
    matcher: PikeVM,
    scout: DFA,
}

impl Pattern {
    pub fn new(source: &str, budget: &mut Budget) -> Outcome<Arc<Self>> {
        if source.len() > LONGEST_SOURCE {
            return Err(format!("passes the limit of {LONGEST_SOURCE} bytes in a pattern").into());
        }
        if let Some(known) = budget.patterns.get(source) {
            return Ok(known.clone().ok_or(INVALID)?);
        }
        let ascii = with_ascii_classes(source);
        budget.charge(parsing_weight(&ascii))?;
        let pattern = Self::compile(&ascii).map(Arc::new);
        budget.patterns.insert(source.to_owned(), pattern.clone());
        budget.charge(2 * pattern.as_ref().map_or(LARGEST_PROGRAM, |pattern| pattern.program().memory_usage()))?;
        Ok(pattern.ok_or(INVALID)?)
    }

    fn compile(source: &str) -> Option<Self> {
        // With `utf8` the matcher would search again, unpaid, after an empty match inside a character.
        let config = thompson::Config::new().nfa_size_limit(Some(LARGEST_PROGRAM)).utf8(false);
        let program =
            NFA::compiler().configure(config).syntax(syntax::Config::new().nest_limit(64)).build(source).ok()?;
        let any_size = DFA::config().skip_cache_capacity_check(true);
        let scout = DFA::builder().configure(any_size).build_from_nfa(program.clone()).ok()?;
        Some(Self { matcher: PikeVM::new_from_nfa(program).ok()?, scout })
    }

    fn program(&self) -> &NFA {
        self.matcher.get_nfa()
    }

    /// For each group after the whole match, its name if it has one.
    pub fn group_names(&self) -> impl Iterator<Item = Option<&str>> {
        self.program().group_info().pattern_names(PatternID::ZERO).skip(1)
    }

    pub fn search<'a>(&'a self, text: &'a str, budget: &mut Budget) -> Outcome<Search<'a>> {
        // Each state of the matcher keeps both ends of every group.
        let states = self.program().states().len();
        let ends = states * self.program().group_info().slot_len();
        fits(ends * 2 * size_of::<usize>())?;
        budget.charge(states + ends)?;
        Ok(Search {
            pattern: self,
            text,
            searcher: iter::Searcher::new(Input::new(text)),
            byte_weight: states + ends / 16,
            scouting: self.scout.create_cache(),
            matching: self.matcher.create_cache(),
            found: self.matcher.create_captures(),
        })
    }
}

/// The matches in one text, in order.
pub struct Search<'a> {
    pattern: &'a Pattern,
    text: &'a str,
    searcher: iter::Searcher<'a>,
    /// The most that reading one byte can cost.
    byte_weight: usize,
    scouting: dfa::Cache,
    matching: pikevm::Cache,
    found: Captures,
}

impl Search<'_> {
    pub fn next(&mut self, budget: &mut Budget) -> Outcome<Option<&Captures>> {
        loop {
            let found = self.searcher.advance(|input| {
                let paid = pay_for(input, &self.pattern.scout, &mut self.scouting, self.byte_weight, budget);
                Ok(paid.and_then(|()| {
                    self.pattern.matcher.search(&mut self.matching, input, &mut self.found);
                    self.found.get_match()
                }))
            });
            match found {
                _ if budget.is_exhausted() => return Err(Stop::TooLarge),
                Some(found) if self.text.is_char_boundary(found.start()) => return Ok(Some(&self.found)),
                Some(_) => {}
                None => return Ok(None),
            }
        }
    }
}

/// Charges for each byte that a search of `input` will read. The scout has no way to give up, so `None` means that
/// the budget has run out.
fn pay_for(input: &Input<'_>, scout: &DFA, cache: &mut dfa::Cache, weight: usize, budget: &mut Budget) -> Option<()> {
    budget.charge(weight).ok()?;
    let mut state = scout.start_state_forward(cache, input).ok()?;
    for byte in input.haystack().iter().skip(input.start()) {
        budget.charge(weight).ok()?;
        state = scout.next_state(cache, state, *byte).ok()?;
        if state.is_dead() {
            break;
        }
    }
    Some(())
}

fn fixed(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// Terraform's `\d`, `\s`, `\w` and `\b` mean ASCII only.
fn with_ascii_classes(source: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| fixed(r"\\."));
    let ascii = ESCAPE.replace_all(source, |escape: &regex::Captures<'_>| {
        match &escape[0] {
            r"\d" => "[0-9]",
            r"\D" => "[^0-9]",
            r"\w" => "[0-9A-Za-z_]",
            r"\W" => "[^0-9A-Za-z_]",
            r"\s" => r"[\t\n\f\r ]",
            r"\S" => r"[^\t\n\f\r ]",
            r"\b" => r"(?-u:\b)",
            r"\B" => r"(?-u:\B)",
            r"\<" => "<",
            r"\>" => ">",
            other => other,
        }
        .to_owned()
    });
    ascii.into_owned()
}

/// The most that parsing can cost. It has to be told from the source, since a small program can take long to reach.
fn parsing_weight(source: &str) -> usize {
    const START: usize = 8 << 10;
    const BYTE: usize = 64;
    /// `\p{…}` is read from Unicode's tables.
    const TABLE: usize = 32 << 10;
    /// Ignoring case visits every character of a class.
    const FOLDING: usize = 2 << 20;
    static IGNORES_CASE: LazyLock<Regex> = LazyLock::new(|| fixed(r"\?[A-Za-z-]*i"));
    static LEAVES_ASCII: LazyLock<Regex> = LazyLock::new(|| fixed(r"[^[:ascii:]]|\\[pPxuU]|[\[:\s]\^"));

    let tables = source.matches(r"\p").count() + source.matches(r"\P").count();
    let folds_widely = IGNORES_CASE.is_match(source) && LEAVES_ASCII.is_match(source);
    let folded =
        if folds_widely { tables + source.matches(['[', '&', '~']).count() + source.matches("--").count() } else { 0 };
    START + source.len() * BYTE + tables * TABLE + folded.saturating_mul(FOLDING)
}
