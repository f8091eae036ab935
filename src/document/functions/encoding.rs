//! Encodings and hashes.

use aws_lc_rs::digest::{Algorithm, SHA256, SHA512, digest};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use md5::Md5;
use percent_encoding::utf8_percent_encode;
use sha1::{Digest, Sha1};
use uuid::Uuid;

use super::{Builtin, Flow, function, metered, yaml};
use crate::document::ParseError;
use crate::document::budget::{Budget, NODE_WEIGHT};
use crate::document::expr::{Expr, Outcome, Str};
use crate::document::native::Tree;
use crate::model::{URL_RESERVED, limits};

pub(super) static ALL: &[Builtin] = &[
    function("jsondecode", 1, 1, |args| {
        let tree = Tree::json(None, args[0].text()?.as_bytes());
        Ok(data(tree, false).ok_or("the text is not JSON, repeats a key, or passes a limit")?)
    })
    .costs(|weight| weight),
    metered("yamldecode", 1, 1, |args, budget| {
        let text = args[0].text()?;
        // Each alias that is merged is copied, even if nothing of it is kept.
        let merged = if text.contains("<<") { text.matches('*').count().saturating_mul(text.len()) } else { 0 };
        budget.charge(merged.min(limits::REQUEST_BYTES))?;
        let tree = Tree::yaml(None, text.as_bytes());
        Ok(data(tree, true).ok_or("the text is not one YAML document, repeats a key, or passes a limit")?)
    })
    .costs(|weight| 2 * weight),
    function("yamlencode", 1, 1, |args| Ok(yaml::encode(&args[0])?.into())).flow(Flow::Encodes).costs(|weight| weight),
    metered("csvdecode", 1, 1, |args, budget| csv_rows(&args[0].text()?, budget)),
    function("urlencode", 1, 1, |args| {
        Ok(utf8_percent_encode(&args[0].text()?, URL_RESERVED).to_string().replace("%20", "+").into())
    })
    .flow(Flow::Encodes),
    function("textencodebase64", 2, 2, |args| {
        let text = args[0].text()?;
        let bytes = match args[1].text()?.to_ascii_uppercase().as_str() {
            "UTF-8" => text.as_bytes().to_vec(),
            "UTF-16LE" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            "UTF-16BE" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => return Err("the encoding must be UTF-8, UTF-16LE or UTF-16BE".into()),
        };
        Ok(BASE64_STANDARD.encode(bytes).into())
    })
    .flow(Flow::Encodes),
    function("md5", 1, 1, |args| Ok(hex::encode(Md5::digest(&*args[0].text()?)).into())),
    function("sha256", 1, 1, |args| Ok(hex::encode(hash(&SHA256, &args[0])?).into())),
    function("sha512", 1, 1, |args| Ok(hex::encode(hash(&SHA512, &args[0])?).into())),
    function("base64sha256", 1, 1, |args| Ok(BASE64_STANDARD.encode(hash(&SHA256, &args[0])?).into())),
    function("base64sha512", 1, 1, |args| Ok(BASE64_STANDARD.encode(hash(&SHA512, &args[0])?).into())),
    function("uuidv5", 2, 2, |args| {
        let namespace = match &*args[0].text()? {
            "dns" => Uuid::NAMESPACE_DNS,
            "url" => Uuid::NAMESPACE_URL,
            "oid" => Uuid::NAMESPACE_OID,
            "x500" => Uuid::NAMESPACE_X500,
            other => other.parse().or(Err("the namespace must be dns, url, oid, x500 or a UUID"))?,
        };
        let hash = Sha1::new().chain_update(namespace).chain_update(&*args[1].text()?).finalize();
        Ok(uuid::Builder::from_sha1_bytes(std::array::from_fn(|index| hash[index])).into_uuid().to_string().into())
    }),
];

fn data(parsed: Result<Tree, ParseError>, old_flags: bool) -> Option<Expr> {
    parsed.ok().filter(|tree| tree.faults.is_empty()).map(|tree| tree.data(old_flags))
}

/// A map for each line after the first, which has the keys.
fn csv_rows(text: &str, budget: &mut Budget) -> Outcome {
    // The reader would take the rest of the text as one field.
    if text.matches('"').count() % 2 == 1 {
        return Err("a quote is not closed".into());
    }
    let text = text.replace("\r\n", "\n");
    let mut lines = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes()).into_records();
    let keys: Vec<_> = lines.next().and_then(Result::ok).ok_or("there is no header")?.iter().map(Str::from).collect();
    budget.charge(keys.len() * NODE_WEIGHT)?;
    if !keys.iter().all_unique() {
        return Err("two columns have the same name".into());
    }
    let row = |(index, line): (usize, csv::Result<csv::StringRecord>)| {
        let fields = line.map_err(|_| format!("row {} does not have as many fields as the header", index + 1))?;
        let row: Expr = keys.iter().cloned().zip(fields.iter().map(Expr::from)).collect();
        budget.charge(row.measure().weight).map(|()| row)
    };
    lines.enumerate().map(row).collect()
}

fn hash(algorithm: &'static Algorithm, text: &Expr) -> Outcome<impl AsRef<[u8]> + use<>> {
    Ok(digest(algorithm, text.text()?.as_bytes()))
}
