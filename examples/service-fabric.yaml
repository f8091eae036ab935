# A Service Fabric cluster with one application, whose stateful service is split over all 64-bit keys.

resources:
  group:
    type: azure:core:ResourceGroup
    properties:
      name: ledger
      location: North Europe

  password:
    type: random:RandomPassword
    properties: {length: 24, minUpper: 1, minLower: 1, minNumeric: 1}

  cluster:
    type: azure:servicefabric:ManagedCluster
    properties:
      name: ledger
      resourceGroupName: ${group.name}
      location: ${group.location}
      sku: Standard
      clientConnectionPort: 19000
      httpGatewayPort: 19080
      username: ledger
      password: ${password.result}
      lbRules:
        - {frontendPort: 443, backendPort: 8443, protocol: tcp, probeProtocol: https, probeRequestPath: /health}
      nodeTypes:
        - name: core
          primary: true
          vmSize: Standard_D2s_v3
          vmInstanceCount: 5
          vmImagePublisher: MicrosoftWindowsServer
          vmImageOffer: WindowsServer
          vmImageSku: 2022-Datacenter
          vmImageVersion: latest
          dataDiskSizeGb: 128
          applicationPortRange: 20000-30000
          ephemeralPortRange: 49152-65534

  appType:
    type: azure-native:servicefabric:ManagedClusterApplicationType
    properties:
      resourceGroupName: ${group.name}
      clusterName: ${cluster.name}
      applicationTypeName: LedgerType

  package:
    type: azure-native:servicefabric:ManagedClusterApplicationTypeVersion
    properties:
      resourceGroupName: ${group.name}
      clusterName: ${cluster.name}
      applicationTypeName: ${appType.name}
      version: 1.0.0
      appPackageUrl: https://packages.example.test/ledger-1.0.0.sfpkg

  app:
    type: azure-native:servicefabric:ManagedClusterApplication
    properties:
      resourceGroupName: ${group.name}
      clusterName: ${cluster.name}
      applicationName: ledger
      version: ${package.id}

  accounts:
    type: azure-native:servicefabric:ManagedClusterService
    properties:
      resourceGroupName: ${group.name}
      clusterName: ${cluster.name}
      applicationName: ${app.name}
      serviceName: accounts
      properties:
        serviceKind: Stateful
        serviceTypeName: AccountsType
        hasPersistedState: true
        targetReplicaSetSize: 5
        minReplicaSetSize: 3
        partitionDescription:
          partitionScheme: UniformInt64Range
          count: 8
          lowKey: -9223372036854775808
          highKey: 9223372036854775807

outputs:
  explorer: https://${cluster.fqdn}:19080/Explorer
