# A Flexible scale set across three zones, with a generated password that only an admin can read back.

resources:
  group:
    type: azure:core:ResourceGroup
    properties:
      name: render
      location: West Europe

  network:
    type: azure:network:VirtualNetwork
    properties:
      name: render-network
      resourceGroupName: ${group.name}
      location: ${group.location}
      addressSpaces: [10.20.0.0/16]

  subnet:
    type: azure:network:Subnet
    properties:
      name: machines
      resourceGroupName: ${group.name}
      virtualNetworkName: ${network.name}
      addressPrefixes: [10.20.1.0/24]

  password:
    type: random:RandomPassword
    properties: {length: 24, minUpper: 1, minLower: 1, minNumeric: 1}

  machines:
    type: azure:compute:OrchestratedVirtualMachineScaleSet
    properties:
      name: render
      resourceGroupName: ${group.name}
      location: ${group.location}
      skuName: Standard_D4s_v5
      instances: 3
      zones: ["1", "2", "3"]
      platformFaultDomainCount: 1
      sourceImageReference: {publisher: Canonical, offer: ubuntu-24_04-lts, sku: server, version: latest}
      osDisk: {storageAccountType: Premium_LRS, caching: ReadWrite}
      osProfile:
        linuxConfiguration:
          adminUsername: render
          adminPassword: ${password.result}
          disablePasswordAuthentication: false
      networkInterfaces:
        - name: main
          primary: true
          ipConfigurations:
            - name: main
              primary: true
              subnetId: ${subnet.id}

outputs:
  scaleSet: ${machines.id}
  password: ${password.result}
