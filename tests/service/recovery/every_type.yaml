# One resource of every type. A change of `step` updates each that can be updated, and a change of `generation` and
# `region` replaces them all: those under `group` by a new name, and those under `fabric` by the same name.
# Every secret property holds `Marker`.

config:
  step: 1
  generation: 1
  region: westeurope

variables:
  tags: {step: "${step}"}
  ssh: {authorizedKey: ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAABAQCs/Caj4lJl/nSac7cuy328OmbjmFP9m/8yc/NYTj100pDmHk+MzZGzoXeaOeO519zVD1BAdD6Z9YFALICPm8zpkgcyPbl5TSyKzwK8uBW7pVvVKiIepXHsDvJTupx9w8n3UAeWAFEuVlzY6hi1dzIFKMJXFbEDh2+56rQCJ889gW1wknlGb9kKEeF4pZ3Cmy7xsaNOHnW/GKd4c0XrcmDVkEmYueyZBqy/3BAtaN3xf58wXgJhQN7P2ud+k3ptJ6i/NrV34sri8ZbhcnJNfd/GARnP7Fw6bsX3xl2C3AX6xzHWStWpluAxR2vq3rSdEWitOJMPtQHYG+XV5Gd4zNyn}
  shared: /subscriptions/00000000-0000-4000-8000-000000000001/resourceGroups/shared
  sharedNetwork: ${shared}/providers/Microsoft.Network/virtualNetworks/shared
  guid: 11111111-1111-4111-8111-111111111111
  images: {fn::invoke: {function: "alicloud:ecs:getImages", arguments: {owners: system}}}
  osDisk: {caching: ReadWrite, storageAccountType: Premium_LRS}
  interfaces: [{name: nic, primary: true, ipConfigurations: [{name: ip, primary: true, subnetId: "${subnet.id}"}]}]

resources:
  group:
    type: azure:core:ResourceGroup
    properties: {name: "every-${generation}", location: westeurope, tags: "${tags}"}
  network:
    type: azure:network:VirtualNetwork
    properties: {resourceGroupName: "${group.name}", location: westeurope, tags: "${tags}", addressSpaces: [10.0.0.0/16]}
  subnet:
    type: azure:network:Subnet
    properties:
      resourceGroupName: ${group.name}
      virtualNetworkName: ${network.name}
      addressPrefixes: [10.0.1.0/24]
      serviceEndpoints: [{fn::select: ["${step}", [none, Microsoft.Sql, Microsoft.Storage]]}]
  ingress:
    type: azure:network:PublicIp
    properties: {resourceGroupName: "${group.name}", location: westeurope, tags: "${tags}", allocationMethod: Static}
  egress:
    type: azure:network:PublicIp
    properties: {resourceGroupName: "${group.name}", location: westeurope, allocationMethod: Static}
  firewall:
    type: azure:network:NetworkSecurityGroup
    properties: {resourceGroupName: "${group.name}", location: westeurope, tags: "${tags}"}
  allow:
    type: azure:network:NetworkSecurityRule
    properties:
      resourceGroupName: ${group.name}
      networkSecurityGroupName: ${firewall.name}
      priority: 10${step}
      direction: Inbound
      access: Allow
      protocol: Tcp
      sourcePortRange: "*"
      destinationPortRange: 80
      sourceAddressPrefix: "*"
      destinationAddressPrefix: "*"
  gateway:
    type: azure:network:NatGateway
    properties: {resourceGroupName: "${group.name}", location: westeurope, tags: "${tags}"}
  guarded:
    type: azure:network:SubnetNetworkSecurityGroupAssociation
    properties: {subnetId: "${subnet.id}", networkSecurityGroupId: "${firewall.id}"}
  routed:
    type: azure:network:SubnetNatGatewayAssociation
    properties: {subnetId: "${subnet.id}", natGatewayId: "${gateway.id}"}
  addressed:
    type: azure:network:NatGatewayPublicIpAssociation
    properties: {natGatewayId: "${gateway.id}", publicIpAddressId: "${egress.id}"}
  balancer:
    type: azure:lb:LoadBalancer
    properties:
      resourceGroupName: ${group.name}
      location: westeurope
      tags: ${tags}
      frontendIpConfigurations: [{name: front, publicIpAddressId: "${ingress.id}"}]
  backend:
    type: azure:lb:BackendAddressPool
    properties: {loadbalancerId: "${balancer.id}", virtualNetworkId: "${sharedNetwork}-${step}"}
  probe:
    type: azure:lb:Probe
    properties: {loadbalancerId: "${balancer.id}", port: "808${step}"}
  http:
    type: azure:lb:Rule
    properties:
      loadbalancerId: ${balancer.id}
      frontendIpConfigurationName: front
      protocol: Tcp
      frontendPort: 80
      backendPort: 808${step}
      backendAddressPoolIds: ["${backend.id}"]
      probeId: ${probe.id}
  login:
    type: azure:lb:NatRule
    properties:
      loadbalancerId: ${balancer.id}
      frontendIpConfigurationName: front
      protocol: Tcp
      frontendPort: 222${step}
      backendPort: 22
  linux:
    type: azure:compute:OrchestratedVirtualMachineScaleSet
    properties:
      resourceGroupName: ${group.name}
      location: westeurope
      platformFaultDomainCount: 1
      skuName: Standard_D2s_v5
      instances: ${step}
      osDisk: ${osDisk}
      networkInterfaces: ${interfaces}
      sourceImageReference: {publisher: Canonical, offer: ubuntu-24_04-lts, sku: server, version: latest}
      userDataBase64: {fn::toBase64: Marker in user data}
      osProfile:
        customData: {fn::toBase64: Marker in custom data}
        linuxConfiguration: {adminUsername: ops, adminPassword: Marker-linux-1, disablePasswordAuthentication: false}
      extensions:
        - name: script
          publisher: Microsoft.Azure.Extensions
          type: CustomScript
          typeHandlerVersion: "2.1"
          protectedSettings: {fn::toJSON: {commandToExecute: echo Marker}}
  windows:
    type: azure:compute:OrchestratedVirtualMachineScaleSet
    properties:
      resourceGroupName: ${group.name}
      location: westeurope
      platformFaultDomainCount: 1
      skuName: Standard_D2s_v5
      osDisk: ${osDisk}
      networkInterfaces: ${interfaces}
      sourceImageReference: {publisher: MicrosoftWindowsServer, offer: WindowsServer, sku: 2022-Datacenter, version: latest}
      osProfile:
        windowsConfiguration:
          adminUsername: ops
          adminPassword: Marker-windows-1
          computerNamePrefix: win
          additionalUnattendContents: [{setting: AutoLogon, content: <Password>Marker</Password>}]
  autoscale:
    type: azure:monitoring:AutoscaleSetting
    properties:
      resourceGroupName: ${group.name}
      location: westeurope
      targetResourceId: ${linux.id}
      profiles: [{name: usual, capacity: {minimum: 1, default: "${step}", maximum: 8}}]
  storage:
    type: azapi:index:Resource
    properties:
      type: Microsoft.Storage/storageAccounts@2024-01-01
      parentId: ${group.id}
      location: westeurope
      body: {kind: StorageV2, properties: {step: "${step}"}}
      sensitiveBody: {properties: {key: Marker in a body}}

  fabric:
    type: azure:core:ResourceGroup
    properties: {name: fabric, location: "${region}"}
  cluster:
    type: azure:servicefabric:ManagedCluster
    properties:
      name: main
      resourceGroupName: ${fabric.name}
      location: ${fabric.location}
      tags: ${tags}
      clientConnectionPort: 19000
      httpGatewayPort: 19080
      username: ops
      password: Marker-fabric-1
      lbRules: [{frontendPort: 443, backendPort: 8443, protocol: tcp, probeProtocol: tcp}]
      nodeTypes:
        - name: front
          primary: true
          vmSize: Standard_D2s_v3
          vmInstanceCount: 1${step}
          vmImagePublisher: MicrosoftWindowsServer
          vmImageOffer: WindowsServer
          vmImageSku: 2022-Datacenter
          vmImageVersion: latest
          dataDiskSizeGb: 128
          applicationPortRange: 20000-30000
          ephemeralPortRange: 49152-65534
  appType:
    type: azure-native:servicefabric:ManagedClusterApplicationType
    properties: {resourceGroupName: "${fabric.name}", clusterName: "${cluster.name}", tags: "${tags}", applicationTypeName: Shop}
  appVersion:
    type: azure-native:servicefabric:ManagedClusterApplicationTypeVersion
    properties:
      resourceGroupName: ${fabric.name}
      clusterName: ${cluster.name}
      tags: ${tags}
      applicationTypeName: ${appType.name}
      version: "1.0"
      appPackageUrl: https://example.test/shop.sfpkg
  app:
    type: azure-native:servicefabric:ManagedClusterApplication
    properties:
      resourceGroupName: ${fabric.name}
      clusterName: ${cluster.name}
      applicationName: shop
      version: ${appVersion.id}
      parameters: ${tags}
  service:
    type: azure-native:servicefabric:ManagedClusterService
    properties:
      resourceGroupName: ${fabric.name}
      clusterName: ${cluster.name}
      applicationName: ${app.name}
      serviceName: web
      properties:
        serviceKind: Stateless
        serviceTypeName: Web
        instanceCount: ${step}
        partitionDescription: {partitionScheme: Singleton}

  client:
    type: gcp:container:AzureClient
    properties: {name: "keys-${generation}", location: us-west1, tenantId: "${guid}", applicationId: "${guid}"}
  kubernetes:
    type: gcp:container:AzureCluster
    properties:
      name: main-${generation}
      description: step ${step}
      location: us-west1
      azureRegion: westus2
      resourceGroupId: ${shared}
      client: ${client.id}
      authorization: {adminUsers: [{username: ops@example.test}]}
      fleet: {project: "123456789012"}
      controlPlane: {version: 1.29.8-gke.200, subnetId: "${sharedNetwork}/subnets/control", sshConfig: "${ssh}"}
      networking:
        virtualNetworkId: ${sharedNetwork}
        podAddressCidrBlocks: [10.200.0.0/16]
        serviceAddressCidrBlocks: [10.201.0.0/24]
  nodes:
    type: gcp:container:AzureNodePool
    properties:
      location: us-west1
      cluster: ${kubernetes.name}
      version: 1.29.8-gke.200
      subnetId: ${sharedNetwork}/subnets/nodes
      autoscaling: {minNodeCount: 1, maxNodeCount: "${step}"}
      maxPodsConstraint: {maxPodsPerNode: 110}
      config: {sshConfig: "${ssh}"}

  vpc:
    type: alicloud:vpc:Network
    properties: {cidrBlock: 172.16.0.0/16, description: "generation ${generation}", tags: "${tags}"}
    options: {replaceOnChanges: [description]}
  vswitch:
    type: alicloud:vpc:Switch
    properties: {vpcId: "${vpc.id}", zoneId: cn-shanghai-b, cidrBlock: 172.16.0.0/24, tags: "${tags}"}
  security:
    type: alicloud:ecs:SecurityGroup
    properties: {vpcId: "${vpc.id}", tags: "${tags}"}
  admit:
    type: alicloud:ecs:SecurityGroupRule
    properties:
      securityGroupId: ${security.id}
      type: ingress
      ipProtocol: tcp
      portRange: 22/22
      cidrIp: 10.0.0.0/8
      description: step ${step}
  template:
    type: alicloud:ecs:EcsLaunchTemplate
    properties:
      launchTemplateName: worker-${generation}
      imageId: ${images.ids[0]}
      securityGroupId: ${security.id}
      hostName: step-${step}
      userData: {fn::secret: {fn::toBase64: Marker in a template}}
  workers:
    type: alicloud:ecs:AutoProvisioningGroup
    properties:
      launchTemplateId: ${template.id}
      totalTargetCapacity: ${step}
      terminateInstances: true
      launchTemplateConfigs: [{instanceType: ecs.n1.small, vswitchId: "${vswitch.id}", weightedCapacity: 1, maxPrice: 2}]

  pet:
    type: random:index:RandomPet
    properties: {keepers: {generation: "${generation}"}}
  suffix:
    type: random:index:RandomString
    properties: {length: 8, keepers: {generation: "${generation}"}}
  password:
    type: random:index:RandomPassword
    properties: {length: 24, keepers: {generation: "${generation}"}}

outputs:
  password: ${password.result}
  login: ops:${linux.osProfile.linuxConfiguration.adminPassword}
  encoded: {fn::toBase64: "a ${linux.osProfile.linuxConfiguration.adminPassword}"}
  copied: ${linux.userDataBase64}
  returned: ${storage.output}
