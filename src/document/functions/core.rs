//! The functions that the readers themselves call on, and Pulumi's.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use sha1::{Digest, Sha1};
use unicode_segmentation::UnicodeSegmentation;

use super::{Builtin, Flow, MANY, fits, function};
use crate::document::expr::{Expr, Members, NODE_WEIGHT, Outcome, Read};

pub(super) static ALL: &[&Builtin] = &[
    &TEMPLATE,
    &FAIL,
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

/// A map from pairs of key and value. The last of a key wins.
pub static OBJECT: Builtin = function("#object", 1, 1, |args| {
    let members = pairs(&args[0])?.map(|[key, value]| Ok((key.text()?, value.clone())));
    members.collect::<Outcome<Members>>().map(Expr::map)
})
.structural(Flow::Pairs);

pub static CONCAT: Builtin = function("concat", 1, MANY, |lists| {
    fits(lists.iter().map(|list| list.measure().weight).sum())?;
    lists.iter().map(Expr::items).flatten_ok().map_ok(Expr::clone).collect()
})
.structural(Flow::Joins);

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

pub static LENGTH: Builtin = function("length", 1, 1, |args| match args[0].evident()? {
    Expr::Text(text) if text.is_ascii() && !text.contains('\r') => Ok(text.len().into()),
    Expr::Text(text) => Ok(text.graphemes(true).count().into()),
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

pub static JSON_ENCODE: Builtin = function("jsonencode", 1, 1, |args| {
    let mut json = String::new();
    write_json(&args[0], &mut json)?;
    Ok(json.into())
})
.flow(Flow::Encodes);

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

/// Byte for byte as Pulumi and Terraform write it, so that an imported resource shows no difference.
fn write_json(value: &Expr, out: &mut String) -> Outcome<()> {
    let quote = |text: &str, out: &mut String| {
        for letter in serde_json::Value::from(text).to_string().chars() {
            match letter {
                '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => out.push_str(&format!("\\u{:04x}", u32::from(letter))),
                _ => out.push(letter),
            }
        }
    };
    match value {
        Expr::Null => out.push_str("null"),
        Expr::Text(text) => quote(text, out),
        Expr::Number(number, _) => out.push_str(&Expr::Number(number.clone(), None).text()?),
        Expr::List(items) | Expr::Set(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(','));
                write_json(item, out)?;
            }
            out.push(']');
        }
        Expr::Map(members) => {
            out.push('{');
            for (index, (key, member)) in members.iter().enumerate() {
                out.extend((index > 0).then_some(','));
                quote(key, out);
                out.push(':');
                write_json(member, out)?;
            }
            out.push('}');
        }
        other => out.push_str(&other.text()?),
    }
    Ok(())
}
