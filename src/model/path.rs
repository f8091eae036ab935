//! Property paths, as diffs, faults and `ignoreChanges` spell them: `disks[0].size`, `tags["cost.centre"]`.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Json;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    Key(String),
    Index(usize),
    /// `*`: any key or index.
    Any,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(pub Vec<Segment>);

impl Path {
    /// Where a resource is in its document.
    pub fn of_resource(name: &str) -> Self {
        Self::default().key("resources").key(name)
    }

    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.0.push(Segment::Key(key.into()));
        self
    }

    pub fn index(mut self, index: usize) -> Self {
        self.0.push(Segment::Index(index));
        self
    }

    pub fn join(mut self, rest: &[Segment]) -> Self {
        self.0.extend_from_slice(rest);
        self
    }

    /// Whether `other` is this path or lies below it.
    pub fn covers(&self, other: &[Segment]) -> bool {
        self.len() <= other.len() && self.iter().zip(other).all(|(own, other)| *own == Segment::Any || own == other)
    }

    /// The top-level property that the path starts at.
    pub fn root(&self) -> Option<&str> {
        if let Some(Segment::Key(key)) = self.first() { Some(key) } else { None }
    }
}

impl Deref for Path {
    type Target = [Segment];

    fn deref(&self) -> &[Segment] {
        &self.0
    }
}

impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, segment) in self.iter().enumerate() {
            let dot = if position == 0 { "" } else { "." };
            match segment {
                Segment::Key(key) if key.is_empty() || key == "*" || key.contains(['.', '[', ']', '"']) => {
                    write!(out, "[{}]", Json::from(key.as_str()))?;
                }
                Segment::Key(key) => write!(out, "{dot}{key}")?,
                Segment::Index(index) => write!(out, "[{index}]")?,
                Segment::Any => write!(out, "{dot}*")?,
            }
        }
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("not a property path; write it as `osDisk.caching`, `zones[0]` or `tags[\"a.b\"]`")]
pub struct InvalidPath;

impl FromStr for Path {
    type Err = InvalidPath;

    fn from_str(text: &str) -> Result<Self, InvalidPath> {
        let mut segments = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            let (segment, after) = match rest.strip_prefix('[') {
                Some(inside) => bracketed(inside)?,
                None if segments.is_empty() => dotted(rest)?,
                None => dotted(rest.strip_prefix('.').ok_or(InvalidPath)?)?,
            };
            segments.push(segment);
            rest = after;
        }
        Ok(Self(segments))
    }
}

fn dotted(text: &str) -> Result<(Segment, &str), InvalidPath> {
    match text.split_at(text.find(['.', '[']).unwrap_or(text.len())) {
        ("", _) => Err(InvalidPath),
        ("*", rest) => Ok((Segment::Any, rest)),
        (key, rest) => Ok((Segment::Key(key.to_owned()), rest)),
    }
}

fn bracketed(text: &str) -> Result<(Segment, &str), InvalidPath> {
    if text.starts_with('"') {
        let mut quoted = serde_json::Deserializer::from_str(text).into_iter();
        let key = quoted.next().and_then(Result::ok).ok_or(InvalidPath)?;
        return Ok((Segment::Key(key), text[quoted.byte_offset()..].strip_prefix(']').ok_or(InvalidPath)?));
    }
    match text.split_once(']').ok_or(InvalidPath)? {
        ("*", rest) => Ok((Segment::Any, rest)),
        (index, rest) => Ok((Segment::Index(index.parse().map_err(|_| InvalidPath)?), rest)),
    }
}

impl Serialize for Path {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Path {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_printed_path_parses_to_itself(segments in prop::collection::vec(prop_oneof![
            r#"[a-b.*"\\\[\]é ]{0,4}"#.prop_map(Segment::Key),
            (0..20usize).prop_map(Segment::Index),
            Just(Segment::Any),
        ], 0..5)) {
            let path = Path(segments);
            prop_assert_eq!(path.to_string().parse::<Path>().unwrap(), path);
        }
    }
}
