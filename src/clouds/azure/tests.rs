//! The declarations as a whole.

use crate::model::schema::Block;

fn undocumented(block: &Block, at: &str, found: &mut Vec<String>) {
    for property in &block.properties {
        let path = format!("{at}.{}", property.name);
        property.shape.block().inspect(|inner| undocumented(inner, &path, found));
        found.extend(property.doc.is_empty().then_some(path));
    }
}

#[test]
fn every_property_is_documented() {
    let mut found = Vec::new();
    super::types().iter().for_each(|kind| undocumented(&kind.schema, kind.token, &mut found));
    assert_eq!(found, [""; 0]);
}
