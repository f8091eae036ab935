# Mostly spot machines in Alibaba Cloud, drawn from two sizes in two zones.

variables:
  zones:
    fn::invoke:
      function: alicloud:getZones
      arguments: {availableResourceCreation: VSwitch}
  ubuntu:
    fn::invoke:
      function: alicloud:ecs:getImages
      arguments: {owners: system, nameRegex: ^ubuntu, mostRecent: true}

resources:
  vpc:
    type: alicloud:vpc:Network
    properties:
      vpcName: batch
      cidrBlock: 192.168.0.0/16

  first:
    type: alicloud:vpc:Switch
    properties:
      vswitchName: batch-first
      vpcId: ${vpc.id}
      zoneId: ${zones.ids[0]}
      cidrBlock: 192.168.1.0/24

  second:
    type: alicloud:vpc:Switch
    properties:
      vswitchName: batch-second
      vpcId: ${vpc.id}
      zoneId: ${zones.ids[1]}
      cidrBlock: 192.168.2.0/24

  firewall:
    type: alicloud:ecs:SecurityGroup
    properties:
      securityGroupName: batch
      vpcId: ${vpc.id}

  template:
    type: alicloud:ecs:EcsLaunchTemplate
    properties:
      launchTemplateName: batch
      imageId: ${ubuntu.ids[0]}
      securityGroupId: ${firewall.id}
      systemDisk: {category: cloud_essd, size: 40}

  group:
    type: alicloud:ecs:AutoProvisioningGroup
    properties:
      autoProvisioningGroupName: batch
      launchTemplateId: ${template.id}
      totalTargetCapacity: 8
      payAsYouGoTargetCapacity: 2
      spotAllocationStrategy: diversified
      # Without these two, a delete or a scale-in leaves the machines running and billed.
      terminateInstances: true
      excessCapacityTerminationPolicy: termination
      launchTemplateConfigs:
        - {instanceType: ecs.g6.large, vswitchId: "${first.id}", weightedCapacity: 1, maxPrice: 0.5}
        - {instanceType: ecs.g6.xlarge, vswitchId: "${second.id}", weightedCapacity: 2, maxPrice: 1}

outputs:
  group: ${group.id}
  templateVersion: ${group.launchTemplateVersion}
