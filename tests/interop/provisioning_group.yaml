resources:
  network:
    type: alicloud:vpc:Network
    properties: { vpcName: interop, cidrBlock: 10.20.0.0/16, tags: { purpose: interop } }
  switch:
    type: alicloud:vpc:Switch
    properties: { vpcId: "${network.id}", cidrBlock: 10.20.1.0/24, zoneId: cn-shanghai-g }
  firewall:
    type: alicloud:ecs:SecurityGroup
    properties: { vpcId: "${network.id}" }
  https:
    type: alicloud:ecs:SecurityGroupRule
    properties:
      securityGroupId: ${firewall.id}
      type: ingress
      ipProtocol: tcp
      portRange: 443/443
      cidrIp: 10.0.0.0/8
      nicType: intranet
  template:
    type: alicloud:ecs:EcsLaunchTemplate
    properties:
      imageId: ubuntu_24_04_x64_20G_alibase_20250527.vhd
      instanceType: ecs.g6.large
      securityGroupId: ${firewall.id}
      systemDisk: { category: cloud_essd, size: 60 }
  group:
    type: alicloud:ecs:AutoProvisioningGroup
    properties:
      launchTemplateId: ${template.id}
      totalTargetCapacity: "4"
      payAsYouGoTargetCapacity: "2"
      launchTemplateConfigs:
        - { instanceType: ecs.g6.large, vswitchId: "${switch.id}", weightedCapacity: "1", maxPrice: "0.5" }
        - { instanceType: ecs.g6.xlarge, vswitchId: "${switch.id}", weightedCapacity: "2", maxPrice: "1" }
