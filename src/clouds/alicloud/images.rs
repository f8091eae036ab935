//! `alicloud:ecs:getImages`.

use std::cmp::Reverse;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use super::client::{Listing, Paging, Product, Region};
use super::declare::{region, tags};
use crate::clouds::wire::{at, from_wire, text_at, to_wire};
use crate::model::connection::Cloud;
use crate::model::schema::*;
use crate::model::{CloudError, Json, LookupType, Object, Rule};

pub const TOKEN: &str = "alicloud:ecs:getImages";

const IMAGES: Listing =
    Listing { product: Product::Ecs, action: "DescribeImages", items: "Images.Image", paging: Paging::Numbered(100) };
const PATTERN_BYTES: usize = 1 << 20;

static IMAGE: LazyLock<Block> = LazyLock::new(|| {
    let disk =
        [text("device").doc("Its mount point."), text("size").doc("In GiB."), text("snapshotId").doc("Its snapshot.")];
    Block::new([
        text("id").wire("ImageId").doc("The image's ID."),
        text("imageId").doc("The same as `id`."),
        text("name").wire("ImageName").doc("Its name."),
        text("description").doc("Its description."),
        text("architecture").doc("Its processor architecture."),
        text("creationTime").doc("When it was made."),
        text("imageOwnerAlias").doc("Where it comes from."),
        text("imageVersion").doc("Its version."),
        text("osName").doc("Its operating system, in Chinese."),
        text("osNameEn").doc("Its operating system, in English."),
        text("osType").doc("`linux` or `windows`."),
        text("platform").doc("Its distribution."),
        text("productCode").doc("Its marketplace product."),
        text("progress").doc("How far along its creation is."),
        integer("size").doc("In GiB."),
        text("status").doc("Whether it is ready."),
        text("state").wire("Status").doc("The same as `status`."),
        text("usage").doc("Whether an instance uses it."),
        flag("isCopied").doc("Whether it is a copy."),
        text("isSelfShared").doc("Whether this account shares it."),
        flag("isSubscribed").doc("Whether this account has accepted its terms."),
        flag("isSupportIoOptimized").doc("Whether it runs on I/O optimised machines."),
        blocks("diskDeviceMappings", disk).wire("DiskDeviceMappings.DiskDeviceMapping").doc("Its disks."),
        tags("tags", "Tags.Tag").doc("Its tags."),
    ])
});

static SCHEMA: LazyLock<Block> = LazyLock::new(|| {
    let properties = vec![
        region(),
        text("nameRegex")
            .check(|pattern| compile(pattern).is_ok(), "a regular expression")
            .unwired()
            .doc("Only images whose name matches."),
        flag("mostRecent").unwired().doc("Whether to keep only the newest."),
        choice("owners", &["system", "self", "others", "marketplace"])
            .wire("ImageOwnerAlias")
            .doc("Where the images come from."),
        text("imageOwnerId").pattern(r"^\d+$", "an account's number").doc("The account that shares them."),
        text("imageId").doc("Only this image."),
        text("imageName").doc("Only images of this name."),
        text("imageFamily").doc("Only images of this family."),
        text("instanceType").doc("Only images that run on this size of machine."),
        text("snapshotId").doc("Only images made from this snapshot."),
        text("resourceGroupId").doc("Only images in this resource group."),
        text("status").default("Available").doc("Only images in one of these states, joined by commas."),
        choice("architecture", &["i386", "x86_64", "arm64"]).doc("Only images for this processor."),
        choice("osType", &["linux", "windows"]).wire("OSType").doc("Only images of this operating system."),
        choice("actionType", &["CreateEcs", "ChangeOS"]).doc("What the image is wanted for."),
        choice("usage", &["instance", "none"]).doc("Only images that are, or are not, in use."),
        flag("isSupportCloudInit").wire("IsSupportCloudinit").doc("Only images with, or without, cloud-init."),
        flag("isSupportIoOptimized").doc("Only images that run on I/O optimised machines, or do not."),
        tags("tags", "Tag").doc("Only images with these tags."),
        text("ids").list().output().doc("The images' IDs, newest first."),
        blocks("images", IMAGE.properties.iter().cloned()).output().doc("The images, in the same order."),
    ];
    let rules = vec![Rule {
        at: "nameRegex",
        message: "give at least one of `nameRegex`, `owners`, `imageOwnerId`, `imageId`, `imageName` and `imageFamily`",
        holds: |query| {
            ["nameRegex", "owners", "imageOwnerId", "imageId", "imageName", "imageFamily"]
                .iter()
                .any(|name| query.has(name))
        },
    }];
    Block { properties, rules }
});

pub fn declaration() -> LookupType {
    let (doc, schema) = ("The machine images of a region.", SCHEMA.clone());
    LookupType { token: TOKEN, terraform: "alicloud_images", cloud: Cloud::Alicloud, doc, schema }
}

fn compile(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).size_limit(PATTERN_BYTES).build()
}

pub async fn look_up(region: &Region, arguments: &Object) -> Result<Object, CloudError> {
    let pattern = compile(arguments.get("nameRegex").and_then(Json::as_str).unwrap_or_default())
        .map_err(|_| CloudError::permanent("InvalidArgument", "nameRegex is not a regular expression"))?;
    let mut images = region.list(&IMAGES, to_wire(&SCHEMA, arguments)).await?;
    images.retain(|image| pattern.is_match(text_at(image, "ImageName").unwrap_or_default()));
    images.sort_by_cached_key(|image| Reverse(text_at(image, "CreationTime").map(str::to_owned)));
    if arguments.get("mostRecent").is_some_and(|newest_only| newest_only == true) {
        images.truncate(1);
    }
    Ok(Object::from_iter([
        ("ids".to_owned(), images.iter().map(|image| at(image, "ImageId").clone()).collect()),
        ("images".to_owned(), images.iter().map(|image| from_wire(&IMAGE, image)).collect()),
    ]))
}
