//! What every region offers: zones, instance types, disks and images.

use serde_json::{Value, json};

use super::pages::{self, MAX_PAGE_SIZE};
use super::params::Params;
use crate::sandbox::exchange::Result;
use crate::sandbox::tree;
use crate::sandbox::world::Call;

const INSTANCE_TYPES: &[&str] =
    &["ecs.n1.tiny", "ecs.n1.small", "ecs.n1.medium", "ecs.c6.large", "ecs.g6.large", "ecs.g6.xlarge", "ecs.g7.large"];

/// Each zone's letter and disk categories, out of order as the service lists them.
const ZONES: [(char, &[&str]); 4] = [
    ('g', &["cloud_efficiency", "cloud_ssd", "cloud_essd"]),
    ('b', &["cloud_efficiency", "cloud_ssd", "cloud_essd"]),
    ('n', &["cloud_essd"]),
    ('e', &["cloud_efficiency", "cloud_ssd"]),
];

/// Each public image's name, platform and date.
const IMAGES: [(&str, &str, &str); 6] = [
    ("ubuntu_18_04_x64_20G_alibase_20230718.vhd", "Ubuntu", "2023-07-18"),
    ("ubuntu_18_04_x64_20G_alibase_20240528.vhd", "Ubuntu", "2024-05-28"),
    ("ubuntu_22_04_x64_20G_alibase_20250415.vhd", "Ubuntu", "2025-04-15"),
    ("ubuntu_24_04_x64_20G_alibase_20250527.vhd", "Ubuntu", "2025-05-27"),
    ("aliyun_3_x64_20G_alibase_20250117.vhd", "Aliyun", "2025-01-17"),
    ("win2022_21H2_x64_dtc_en-us_40G_alibase_20250211.vhd", "Windows Server 2022", "2025-02-11"),
];

fn zones_of(params: &Params) -> impl Iterator<Item = (String, &'static [&'static str])> {
    let region = params.region();
    let joint = if region.ends_with(|last: char| last.is_ascii_digit()) { "" } else { "-" };
    ZONES.into_iter().map(move |(letter, disks)| (format!("{region}{joint}{letter}"), disks))
}

pub fn zones(_: &mut Call, params: &Params) -> Result<Value> {
    let zones = zones_of(params).map(|(id, disks)| {
        json!({
            "ZoneId": id,
            "LocalName": id,
            "ZoneType": "AvailabilityZone",
            "AvailableResourceCreation": { "ResourceTypes": ["VSwitch", "IoOptimized", "Instance", "Disk"] },
            "AvailableDiskCategories": { "DiskCategories": disks },
            "AvailableInstanceTypes": { "InstanceTypes": INSTANCE_TYPES },
            "AvailableResources": { "ResourcesInfo": [{
                "IoOptimized": true,
                "NetworkTypes": { "supportedNetworkCategory": ["vpc"] },
                "InstanceTypes": { "supportedInstanceType": INSTANCE_TYPES },
                "SystemDiskCategories": { "supportedSystemDiskCategory": disks },
                "DataDiskCategories": { "supportedDataDiskCategory": disks },
            }] },
        })
    });
    Ok(json!({ "Zones": { "Zone": Vec::from_iter(zones) } }))
}

pub fn images(_: &mut Call, params: &Params) -> Result<Value> {
    let mut images = IMAGES.map(image).to_vec();
    for field in ["ImageId", "ImageOwnerAlias", "ImageFamily", "OSType", "Architecture", "Status"] {
        let wanted = params.texts(field);
        images.retain(|image| wanted.is_empty() || wanted.iter().any(|one| image[field] == *one));
    }
    let name = params.text_or("ImageName", "").trim_matches('*');
    images.retain(|image| tree::text(image, "ImageName").contains(name) && params.text("ImageOwnerId").is_none());
    pages::numbered(params, "Images.Image", MAX_PAGE_SIZE, &images, Value::clone)
}

fn image((name, platform, date): (&str, &str, &str)) -> Value {
    let windows = platform.starts_with("Windows");
    json!({
        "ImageId": name,
        "ImageName": name,
        "ImageOwnerAlias": "system",
        "ImageFamily": format!("acs:{}_x64", name.split("_x64").next().unwrap_or_default()),
        "Description": "",
        "Platform": platform,
        "OSName": platform,
        "OSNameEn": platform,
        "OSType": if windows { "windows" } else { "linux" },
        "Architecture": "x86_64",
        "Size": if windows { 40 } else { 20 },
        "Status": "Available",
        "Progress": "100%",
        "Usage": "instance",
        "IsPublic": true,
        "IsSupportCloudinit": true,
        "IsSupportIoOptimized": true,
        "CreationTime": format!("{date}T08:00:00Z"),
    })
}
