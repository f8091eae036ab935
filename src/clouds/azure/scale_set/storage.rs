//! A scale set's image and disks.

use serde_json::json;

use crate::clouds::azure::properties::resource_id;
use crate::clouds::wire::{text_at, under};
use crate::model::schema::*;

const OS_DISK_TYPES: &[&str] = &["Standard_LRS", "StandardSSD_LRS", "StandardSSD_ZRS", "Premium_LRS", "Premium_ZRS"];
const DATA_DISK_TYPES: &[&str] = &[
    "Standard_LRS",
    "StandardSSD_LRS",
    "StandardSSD_ZRS",
    "Premium_LRS",
    "Premium_ZRS",
    "PremiumV2_LRS",
    "UltraSSD_LRS",
];

/// How each kind of image ID starts, and the member that holds it.
const IMAGE_IDS: [(&str, &str); 3] = [
    ("/subscriptions/", "id"),
    ("/sharedgalleries/", "sharedGalleryImageId"),
    ("/communitygalleries/", "communityGalleryImageId"),
];

const IMAGE_ID: Codec = Codec {
    to_wire: |id| json!({ id.as_str().and_then(image_member).unwrap_or("id"): id }),
    from_wire: |image| IMAGE_IDS.iter().find_map(|(_, member)| text_at(&image, member)).into(),
};

fn image_member(id: &str) -> Option<&'static str> {
    let id = id.to_ascii_lowercase();
    IMAGE_IDS.iter().find(|(start, _)| id.starts_with(start)).map(|(_, member)| *member)
}

pub fn properties() -> Vec<Property> {
    let image_id = text("sourceImageId")
        .check(|id| image_member(id).is_some(), "the ID of an image, or of one in a shared or community gallery")
        .case_blind()
        .wire("imageReference")
        .codec(IMAGE_ID)
        .doc("A custom or gallery image, or one version of it.");
    let image = block(
        "sourceImageReference",
        [
            text("publisher").required().case_blind().replaces().doc("The image's publisher."),
            text("offer").required().case_blind().replaces().doc("The image's offer."),
            text("sku").required().case_blind().doc("The image's SKU."),
            text("version").required().case_blind().doc("The image's version, or `latest`."),
        ],
    );
    under(
        "storageProfile",
        [image_id, image.wire("imageReference").doc("A marketplace image."), os_disk(), data_disks()],
    )
}

fn disk(storage_type: Property, largest: i64) -> [Property; 5] {
    [
        choice("caching", &["None", "ReadOnly", "ReadWrite"]).required().doc("How the host caches the disk."),
        storage_type.required().wire("managedDisk.storageAccountType").doc("The kind of storage."),
        integer("diskSizeGb")
            .range(0, largest)
            .wire("diskSizeGB")
            .kept()
            .doc("The size in GiB. Defaults to the image's."),
        resource_id("diskEncryptionSetId")
            .wire("managedDisk.diskEncryptionSet.id")
            .replaces()
            .doc("The disk encryption set that holds its key."),
        flag("writeAcceleratorEnabled").default(false).doc("Turns on Write Accelerator, on M-series sizes."),
    ]
}

fn os_disk() -> Property {
    let ephemeral = block(
        "diffDiskSettings",
        [
            choice("option", &["Local"]).required().doc("Always `Local`."),
            choice("placement", &["CacheDisk", "ResourceDisk", "NvmeDisk"])
                .default("CacheDisk")
                .doc("Where on the host."),
        ],
    );
    let ephemeral = ephemeral.replaces().doc("Keeps the disk on the host, where it does not outlast the machine.");
    block("osDisk", disk(choice("storageAccountType", OS_DISK_TYPES).replaces(), 4095).into_iter().chain([ephemeral]))
        .rule("caching", "must be ReadOnly with `diffDiskSettings`", |disk| {
            !disk.has("diffDiskSettings") || disk.is("caching", "ReadOnly")
        })
        .doc("Each machine's operating system disk.")
}

fn data_disks() -> Property {
    let rate = |name, path| integer(name).range(1, i64::MAX).wire(path).kept();
    let own = [
        integer("lun").range(0, 2000).default(0).doc("The logical unit number, which tells the disks apart."),
        choice("createOption", &["Empty", "FromImage"])
            .default("Empty")
            .doc("Whether it starts empty or from the image."),
        rate("ultraSsdDiskIopsReadWrite", "diskIOPSReadWrite")
            .aliases(&["diskIopsReadWrite"])
            .doc("Operations a second, for Ultra and Premium v2 disks."),
        rate("ultraSsdDiskMbpsReadWrite", "diskMBpsReadWrite")
            .aliases(&["diskMbpsReadWrite"])
            .doc("Megabytes a second, for Ultra and Premium v2 disks."),
    ];
    blocks("dataDisks", disk(choice("storageAccountType", DATA_DISK_TYPES), 65_536).into_iter().chain(own))
        .rule("diskSizeGb", "is required for an empty disk", |disk| {
            !disk.is("createOption", "Empty") || disk.integer("diskSizeGb").is_some_and(|size| size > 0)
        })
        .keyed_by("lun")
        .holds_data()
        .doc("Each machine's data disks. Dropping one needs consent.")
}
