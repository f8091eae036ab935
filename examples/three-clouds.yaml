# One stack in three clouds: a web fleet in Azure, a GKE cluster in the same Azure network, and spot workers in
# Alibaba Cloud that admit that network. The references decide the order; the rest runs side by side.

variables:
  gke:
    fn::invoke:
      function: gcp:container:getAzureVersions
      arguments: {location: us-west1}
  zones:
    fn::invoke:
      function: alicloud:getZones
      arguments: {availableResourceCreation: VSwitch}
  ubuntu:
    fn::invoke:
      function: alicloud:ecs:getImages
      arguments: {owners: system, nameRegex: ^ubuntu, mostRecent: true}
  # Nobody holds the private half of this key. Put your own here.
  sshKey: ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAABAQCs/Caj4lJl/nSac7cuy328OmbjmFP9m/8yc/NYTj100pDmHk+MzZGzoXeaOeO519zVD1BAdD6Z9YFALICPm8zpkgcyPbl5TSyKzwK8uBW7pVvVKiIepXHsDvJTupx9w8n3UAeWAFEuVlzY6hi1dzIFKMJXFbEDh2+56rQCJ889gW1wknlGb9kKEeF4pZ3Cmy7xsaNOHnW/GKd4c0XrcmDVkEmYueyZBqy/3BAtaN3xf58wXgJhQN7P2ud+k3ptJ6i/NrV34sri8ZbhcnJNfd/GARnP7Fw6bsX3xl2C3AX6xzHWStWpluAxR2vq3rSdEWitOJMPtQHYG+XV5Gd4zNyn

resources:
  # Azure

  group:
    type: azure:core:ResourceGroup
    properties:
      name: shop
      location: West US 2

  network:
    type: azure:network:VirtualNetwork
    properties:
      name: shop-network
      resourceGroupName: ${group.name}
      location: ${group.location}
      addressSpaces: [10.10.0.0/16]

  subnet:
    type: azure:network:Subnet
    properties:
      name: machines
      resourceGroupName: ${group.name}
      virtualNetworkName: ${network.name}
      addressPrefixes: [10.10.1.0/24]

  web:
    type: azure:compute:OrchestratedVirtualMachineScaleSet
    properties:
      name: shop-web
      resourceGroupName: ${group.name}
      location: ${group.location}
      skuName: Standard_D2s_v5
      instances: 3
      platformFaultDomainCount: 1
      sourceImageReference: {publisher: Canonical, offer: ubuntu-24_04-lts, sku: server, version: latest}
      osDisk: {storageAccountType: Premium_LRS, caching: ReadWrite}
      osProfile:
        linuxConfiguration:
          adminUsername: shop
          adminSshKeys:
            - username: shop
              publicKey: ${sshKey}
      networkInterfaces:
        - name: main
          primary: true
          ipConfigurations:
            - name: main
              primary: true
              subnetId: ${subnet.id}

  # Google Cloud runs Kubernetes in that Azure network.

  cluster:
    type: gcp:container:AzureCluster
    properties:
      name: shop
      location: us-west1
      azureRegion: westus2
      resourceGroupId: ${group.id}
      azureServicesAuthentication:
        tenantId: 11111111-1111-4111-8111-111111111111
        applicationId: 22222222-2222-4222-8222-222222222222
      authorization:
        adminUsers: [{username: admin@example.test}]
      fleet: {project: "123456789012"}
      networking:
        virtualNetworkId: ${network.id}
        podAddressCidrBlocks: [10.200.0.0/16]
        serviceAddressCidrBlocks: [10.201.0.0/24]
      controlPlane:
        version: ${gke.validVersions[0]}
        subnetId: ${subnet.id}
        sshConfig:
          authorizedKey: ${sshKey}

  pool:
    type: gcp:container:AzureNodePool
    properties:
      name: services
      cluster: ${cluster.name}
      location: ${cluster.location}
      version: ${gke.validVersions[0]}
      subnetId: ${subnet.id}
      autoscaling: {minNodeCount: 2, maxNodeCount: 6}
      maxPodsConstraint: {maxPodsPerNode: 110}
      config:
        sshConfig:
          authorizedKey: ${sshKey}

  # Alibaba Cloud

  vpc:
    type: alicloud:vpc:Network
    properties:
      vpcName: shop
      cidrBlock: 172.16.0.0/16

  vswitch:
    type: alicloud:vpc:Switch
    properties:
      vswitchName: shop-workers
      vpcId: ${vpc.id}
      zoneId: ${zones.ids[0]}
      cidrBlock: 172.16.1.0/24

  firewall:
    type: alicloud:ecs:SecurityGroup
    properties:
      securityGroupName: shop-workers
      vpcId: ${vpc.id}

  fromAzure:
    type: alicloud:ecs:SecurityGroupRule
    properties:
      securityGroupId: ${firewall.id}
      type: ingress
      ipProtocol: tcp
      portRange: 443/443
      cidrIp: ${subnet.addressPrefixes[0]}

  template:
    type: alicloud:ecs:EcsLaunchTemplate
    properties:
      launchTemplateName: shop-worker
      imageId: ${ubuntu.ids[0]}
      securityGroupId: ${firewall.id}

  workers:
    type: alicloud:ecs:AutoProvisioningGroup
    properties:
      autoProvisioningGroupName: shop-workers
      launchTemplateId: ${template.id}
      totalTargetCapacity: 4
      payAsYouGoTargetCapacity: 1
      terminateInstances: true
      excessCapacityTerminationPolicy: termination
      launchTemplateConfigs:
        - instanceType: ecs.g6.large
          vswitchId: ${vswitch.id}
          weightedCapacity: 1
          maxPrice: 0.5

outputs:
  web: ${web.id}
  kubernetes: ${cluster.endpoint}
  workers: ${workers.id}
