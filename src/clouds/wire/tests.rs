//! Mapping in both directions.

use serde_json::json;

use super::*;
use crate::model::schema::*;

fn schema() -> Block {
    let disk = [integer("lun"), integer("size").wire("sizeGB"), text("key").write_only()];
    Block::new(under(
        "properties",
        [
            choice("mode", &["Manual", "Rolling"]),
            integer("count").codec(AS_TEXT),
            text("subnetId").wire("subnet.id"),
            text("zone").kept(),
            text("guid").output(),
            block("plan", [text("name").wire("planName")]).wire(""),
            blocks("disks", disk).keyed_by("lun"),
        ],
    ))
}

fn object(json: Json) -> Object {
    serde_json::from_value(json).unwrap()
}

#[test]
fn a_body_reads_back_as_the_properties_that_made_it() {
    let inputs = object(
        json!({"mode": "Rolling", "count": 2, "subnetId": "s", "plan": {"name": "p"}, "disks": [{"lun": 0, "size": 4}]}),
    );
    let body = to_wire(&schema(), &inputs);
    let expected = json!({"mode": "Rolling", "count": "2", "subnet": {"id": "s"}, "planName": "p", "disks": [{"lun": 0, "sizeGB": 4}]});
    assert_eq!(body, json!({"properties": expected}));
    assert_eq!(from_wire(&schema(), &body), inputs);
}

#[test]
fn a_sparse_or_oddly_spelt_reply_is_read_for_what_it_holds() {
    let body = json!({"Properties": {"MODE": "rolling", "count": 2.0, "subnet": "odd", "zone": "", "disks": [null, {"LUN": "1", "key": "k"}]}});
    assert_eq!(from_wire(&schema(), &body), object(json!({"mode": "Rolling", "count": 2, "disks": [{"lun": 1}]})));
    assert_eq!(from_wire(&schema(), &json!([1])), Object::new());
}

#[test]
fn an_overlay_removes_what_is_gone_and_keeps_what_is_not_declared() {
    let disks = json!([{"lun": 0, "sizeGB": 4}, {"lun": 1, "sizeGB": 4, "theirs": true}]);
    let mut body = json!({"properties": {"Mode": "Manual", "subnet": {"id": "s"}, "planName": "p", "zone": "1", "theirs": 1, "disks": disks}});
    overlay(&schema(), &object(json!({"mode": "Rolling", "disks": [{"lun": 1, "size": 8}]})), &mut body);
    let disks = json!([{"lun": 1, "sizeGB": 8, "theirs": true}]);
    assert_eq!(
        body,
        json!({"properties": {"Mode": "Rolling", "subnet": null, "planName": null, "zone": "1", "theirs": 1, "disks": disks}})
    );
}
