//! The functions that the readers themselves call on, and Pulumi's.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use sha1::{Digest, Sha1};
use unicode_segmentation::UnicodeSegmentation;

use super::{Builtin, Flow, MANY, fits, function, json, metered};
use crate::document::budget::NODE_WEIGHT;
use crate::document::expr::{Expr, Members, Outcome, Read};

pub(super) static ALL: &[&Builtin] = &[
    &TEMPLATE,
    &FAIL,
    &EITHER,
    &OBJECT,
    &CONCAT,
    &JOIN,
    &SPLIT,
    &LENGTH,
    &ONE,
    &JSON_ENCODE,
    &BASE64_ENCODE,
    &BASE64_DECODE,
    &SHA1,
    &RESOURCE_NAME,
    &RESOURCE_TYPE,
];

pub static TEMPLATE: Builtin = function("#template", 0, MANY, |parts| {
    let part = |part: &Expr| part.text().map_err(|_| format!("{} cannot be put into text", part.kind()));
    Ok(parts.iter().map(part).collect::<Result<Vec<_>, _>>()?.concat().into())
});

/// A failure in a branch that may never be taken.
pub static FAIL: Builtin = function("#fail", 1, 1, |args| Err(args[0].text()?.to_string().into()));

/// Whichever of two spellings of an argument is not null. The third argument is the fault if neither is.
pub static EITHER: Builtin = function("#either", 3, 3, |args| match args {
    [Expr::Null, given, _] | [given, Expr::Null, _] => Ok(given.clone()),
    _ => args[0].evident().and(args[1].evident()).and(Err(args[2].text()?.to_string().into())),
})
.structural(Flow::Passes);

/// A map from pairs of key and value. The last of a key wins.
pub static OBJECT: Builtin = function("#object", 1, 1, |args| {
    let members = pairs(&args[0])?.map(|[key, value]| Ok((key.text()?, value.clone())));
    members.collect::<Outcome<Members>>().map(Expr::map)
})
.structural(Flow::Pairs);

pub static CONCAT: Builtin = function("concat", 1, MANY, concat).structural(Flow::Joins);

pub static JOIN: Builtin = function("join", 2, MANY, |args| {
    let separator = args[0].text()?;
    let parts: Vec<_> = args[1..].iter().map(Expr::items).flatten_ok().map(|item| item?.text()).try_collect()?;
    fits(parts.iter().map(|part| part.len() + separator.len()).sum())?;
    Ok(parts.join(&*separator).into())
});

pub static SPLIT: Builtin = function("split", 2, 2, |args| {
    let (separator, text) = (args[0].text()?, args[1].text()?);
    let parts = text.split(&*separator).filter(|part| !(separator.is_empty() && part.is_empty()));
    fits(parts.clone().count() * NODE_WEIGHT)?;
    Ok(parts.map(Expr::from).collect())
});

pub static LENGTH: Builtin = metered("length", 1, 1, |args, budget| match args[0].evident()? {
    Expr::Text(text) if text.is_ascii() && !text.contains('\r') => Ok(text.len().into()),
    Expr::Text(text) => budget.charge(2 * text.len()).map(|()| text.graphemes(true).count().into()),
    Expr::Map(members) => Ok(members.len().into()),
    Expr::List(items) | Expr::Set(items) => Ok(items.len().into()),
    other => other.mismatch("text, a list or a map"),
})
.structural(Flow::Mixes)
.costs(|weight| weight / 64);

pub static ONE: Builtin = function("one", 1, 1, |args| match args[0].items()? {
    [] => Ok(Expr::Null),
    [only] => Ok(only.clone()),
    _ => Err("expected a list of at most one item".into()),
})
.structural(Flow::Picks);

pub static JSON_ENCODE: Builtin =
    function("jsonencode", 1, 1, |args| Ok(json::encode(&args[0])?.into())).flow(Flow::Encodes);

pub static BASE64_ENCODE: Builtin =
    function("base64encode", 1, 1, |args| Ok(BASE64_STANDARD.encode(&*args[0].text()?).into())).flow(Flow::Encodes);

pub static BASE64_DECODE: Builtin = function("base64decode", 1, 1, |args| {
    let bytes = BASE64_STANDARD.decode(args[0].text()?.replace(['\r', '\n'], "")).or(Err("the text is not base64"))?;
    Ok(String::from_utf8(bytes).or(Err("what the text encodes is not UTF-8"))?.into())
})
.flow(Flow::Encodes);

pub static SHA1: Builtin = function("sha1", 1, 1, |args| Ok(hex::encode(Sha1::digest(&*args[0].text()?)).into()));

pub static RESOURCE_NAME: Builtin =
    function("fn::pulumiResourceName", 1, 1, |args| Ok(resource(&args[0])?.resource.clone().into()))
        .structural(Flow::Mixes);

pub static RESOURCE_TYPE: Builtin =
    function("fn::pulumiResourceType", 1, 1, |args| Ok(resource(&args[0])?.kind.clone().into()))
        .structural(Flow::Mixes);

pub(super) fn concat(lists: &[Expr]) -> Outcome {
    fits(lists.iter().map(|list| list.measure().weight).sum())?;
    lists.iter().map(Expr::items).flatten_ok().map_ok(Expr::clone).collect()
}

fn resource(expr: &Expr) -> Outcome<&Read> {
    match expr {
        Expr::Read(read) if read.property.is_none() => Ok(read),
        other => other.mismatch("a resource"),
    }
}

pub(super) fn pairs(list: &Expr) -> Outcome<impl Iterator<Item = &[Expr; 2]>> {
    let pairs: Vec<_> = list.items()?.iter().map(Expr::items).try_collect()?;
    Ok(pairs.into_iter().filter_map(|pair| pair.try_into().ok()))
}
