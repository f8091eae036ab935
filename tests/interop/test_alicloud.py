"""Alibaba Cloud's own SDK manages the fleet types in the sandbox, and reads what Fleetplane makes."""

from pathlib import Path

from alibabacloud_ecs20140526 import client as ecs_client
from alibabacloud_ecs20140526 import models as ecs_models
from alibabacloud_sts20150401 import client as sts_client
from alibabacloud_sts20150401 import models as sts_models
from alibabacloud_tea_openapi.exceptions import ClientException
from alibabacloud_tea_openapi.models import Config
from alibabacloud_vpc20160428 import client as vpc_client
from alibabacloud_vpc20160428 import models as vpc_models
from case import Case
from dev import until

REGION = "cn-shanghai"
IMAGE = "ubuntu_24_04_x64_20G_alibase_20250527.vhd"


class Product:
    """Calls an SDK client by action name. Both request and reply pass through the SDK's own models."""

    def __init__(self, client, models):
        self.client, self.models = client, models

    def __call__(self, action, **parameters):
        request = getattr(self.models, f"{action}Request")().from_map({"RegionId": REGION, **parameters})
        method = next(name for name in dir(self.client) if name.replace("_", "") == action.lower())
        return getattr(self.client, method)(request).body.to_map()


class AlibabaSdk(Case):
    def setUp(self):
        self.ecs = Product(ecs_client.Client(self.config()), ecs_models)
        self.vpc = Product(vpc_client.Client(self.config()), vpc_models)

    def config(self, key_id="sandbox-access-key", secret="not-a-secret", token=None):
        return Config(
            access_key_id=key_id,
            access_key_secret=secret,
            security_token=token,
            endpoint=self.dev.sandbox_host,
            ca=self.dev.ca_file,
        )

    def network_status(self, ids):
        return self.vpc("DescribeVpcAttribute", VpcId=ids["network"])["Status"]

    def switch_status(self, ids):
        return self.vpc("DescribeVSwitchAttributes", VSwitchId=ids["switch"])["Status"]

    def groups(self, ids):
        listed = self.ecs("DescribeAutoProvisioningGroups", AutoProvisioningGroupId=[ids["group"]])
        return listed["AutoProvisioningGroups"]["AutoProvisioningGroup"]

    def create_fleet(self):
        """The same fleet as provisioning_group.yaml."""
        tags = [{"Key": "purpose", "Value": "interop"}, {"Key": "escaped", "Value": "a b*c~d+e/f=g&h 网络"}]
        ids = {"network": self.vpc("CreateVpc", VpcName="interop", CidrBlock="10.20.0.0/16", Tag=tags)["VpcId"]}
        until(lambda: self.network_status(ids) == "Available", "the VPC")
        switch = self.vpc("CreateVSwitch", VpcId=ids["network"], CidrBlock="10.20.1.0/24", ZoneId="cn-shanghai-g")
        ids["switch"] = switch["VSwitchId"]
        until(lambda: self.switch_status(ids) == "Available", "the vSwitch")
        ids["firewall"] = self.ecs("CreateSecurityGroup", VpcId=ids["network"])["SecurityGroupId"]
        rule = {"IpProtocol": "tcp", "PortRange": "443/443", "SourceCidrIp": "10.0.0.0/8"}
        self.ecs("AuthorizeSecurityGroup", SecurityGroupId=ids["firewall"], Permissions=[rule])
        ids["template"] = self.ecs(
            "CreateLaunchTemplate",
            LaunchTemplateName="made-by-the-sdk",
            ImageId=IMAGE,
            InstanceType="ecs.g6.large",
            SecurityGroupId=ids["firewall"],
            SystemDisk={"Category": "cloud_essd", "Size": 60},
        )["LaunchTemplateId"]
        ids["group"] = self.ecs(
            "CreateAutoProvisioningGroup",
            LaunchTemplateId=ids["template"],
            TotalTargetCapacity="4",
            PayAsYouGoTargetCapacity="2",
            LaunchTemplateConfig=[
                {"InstanceType": kind, "VSwitchId": ids["switch"], "WeightedCapacity": weight, "MaxPrice": price}
                for kind, weight, price in [("ecs.g6.large", 1, 0.5), ("ecs.g6.xlarge", 2, 1)]
            ],
        )["AutoProvisioningGroupId"]
        return ids

    def assert_fleet_reads_back(self, ids):
        [network] = self.vpc("DescribeVpcs", VpcId=ids["network"])["Vpcs"]["Vpc"]
        self.assertEqual((network["CidrBlock"], network["VSwitchIds"]["VSwitchId"]), ("10.20.0.0/16", [ids["switch"]]))
        self.assertIn({"Key": "purpose", "Value": "interop"}, network["Tags"]["Tag"])
        [switch] = self.vpc("DescribeVSwitches", VpcId=ids["network"])["VSwitches"]["VSwitch"]
        self.assertEqual((switch["CidrBlock"], switch["ZoneId"]), ("10.20.1.0/24", "cn-shanghai-g"))

        firewall = self.ecs("DescribeSecurityGroupAttribute", SecurityGroupId=ids["firewall"])
        rules = [(r["IpProtocol"], r["PortRange"], r["SourceCidrIp"]) for r in firewall["Permissions"]["Permission"]]
        self.assertEqual(rules, [("TCP", "443/443", "10.0.0.0/8")])
        versions = self.ecs("DescribeLaunchTemplateVersions", LaunchTemplateId=ids["template"])
        [data] = [
            one["LaunchTemplateData"] for one in versions["LaunchTemplateVersionSets"]["LaunchTemplateVersionSet"]
        ]
        self.assertEqual((data["ImageId"], data["SystemDisk"]["Size"]), (IMAGE, 60))

        [group] = until(lambda: [one for one in self.groups(ids) if one["State"] == "fulfilled"], "the instances")
        configs = group["LaunchTemplateConfigs"]["LaunchTemplateConfig"]
        offers = sorted((one["InstanceType"], one["WeightedCapacity"], one["MaxPrice"]) for one in configs)
        self.assertEqual(offers, [("ecs.g6.large", 1, 0.5), ("ecs.g6.xlarge", 2, 1)])
        members = self.ecs("DescribeAutoProvisioningGroupInstances", AutoProvisioningGroupId=ids["group"])
        self.assertEqual(sorted(one["IsSpot"] for one in members["Instances"]["Instance"]), [False, False, True, True])

    def test_it_creates_reads_and_deletes_a_fleet(self):
        ids = self.create_fleet()
        self.assert_fleet_reads_back(ids)

        self.ecs("DeleteAutoProvisioningGroup", AutoProvisioningGroupId=ids["group"], TerminateInstances=True)
        until(lambda: not self.groups(ids), "the group to go")
        self.ecs("DeleteLaunchTemplate", LaunchTemplateId=ids["template"])
        self.ecs("DeleteSecurityGroup", SecurityGroupId=ids["firewall"])
        self.vpc("DeleteVSwitch", VSwitchId=ids["switch"])
        until(lambda: not self.switch_status(ids), "the vSwitch to go")
        self.vpc("DeleteVpc", VpcId=ids["network"])
        until(lambda: not self.network_status(ids), "the VPC to go")
        self.assertEqual([body for cloud_id in ids.values() for body in self.dev.held(cloud_id)], [])

    def test_it_reads_what_fleetplane_made(self):
        document = Path(__file__).with_name("provisioning_group.yaml").read_bytes()
        made = self.dev.apply("alibaba-sdk", document, "application/yaml")
        self.assert_fleet_reads_back({resource["name"]: resource["status"]["cloudId"] for resource in made})

    def test_it_assumes_a_role(self):
        sts = Product(sts_client.Client(self.config()), sts_models)
        granted = sts("AssumeRole", RoleArn="acs:ram::1:role/fleet", RoleSessionName="interop")["Credentials"]
        session = sts_client.Client(
            self.config(granted["AccessKeyId"], granted["AccessKeySecret"], granted["SecurityToken"])
        )
        self.assertEqual(session.get_caller_identity().body.identity_type, "AssumedRoleUser")

    def test_it_is_refused_with_a_wrong_secret(self):
        with self.assertRaises(ClientException) as refusal:
            sts_client.Client(self.config(secret="guess")).get_caller_identity()
        self.assertEqual(refusal.exception.code, "SignatureDoesNotMatch")
