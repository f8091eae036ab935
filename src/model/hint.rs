//! Finds the name that was probably meant.

/// Comparing two names takes the product of their lengths, so longer ones are not compared.
const LONGEST_COMPARED: usize = 200;
const LEAST_LIKENESS: f64 = 0.7;

/// The candidate that `typed` is most likely a slip for.
pub fn nearest<S: AsRef<str>>(typed: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let typed: String = typed.chars().take(LONGEST_COMPARED).flat_map(char::to_lowercase).collect();
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().len() <= LONGEST_COMPARED)
        .map(|candidate| (strsim::jaro(&typed, &candidate.as_ref().to_lowercase()), candidate))
        .filter(|(likeness, _)| *likeness >= LEAST_LIKENESS)
        .max_by(|left, right| left.0.total_cmp(&right.0))
        .map(|(_, candidate)| candidate)
}

/// The end of a message about a name that does not exist. It is empty if no candidate is near.
pub fn suggestion<S: AsRef<str>>(typed: &str, candidates: impl IntoIterator<Item = S>) -> String {
    nearest(typed, candidates).map(|name| format!("; did you mean `{}`?", name.as_ref())).unwrap_or_default()
}
