# A GKE cluster and a node pool in an Azure network that exists already.
# Google turns GKE on Azure off on 2027-03-17.

variables:
  azureGroup: /subscriptions/00000000-0000-4000-8000-000000000001/resourceGroups/analytics
  azureNetwork: ${azureGroup}/providers/Microsoft.Network/virtualNetworks/analytics
  gke:
    fn::invoke:
      function: gcp:container:getAzureVersions
      arguments: {location: us-west1}
  # Nobody holds the private half of this key. Put your own here.
  sshKey: ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAABAQCs/Caj4lJl/nSac7cuy328OmbjmFP9m/8yc/NYTj100pDmHk+MzZGzoXeaOeO519zVD1BAdD6Z9YFALICPm8zpkgcyPbl5TSyKzwK8uBW7pVvVKiIepXHsDvJTupx9w8n3UAeWAFEuVlzY6hi1dzIFKMJXFbEDh2+56rQCJ889gW1wknlGb9kKEeF4pZ3Cmy7xsaNOHnW/GKd4c0XrcmDVkEmYueyZBqy/3BAtaN3xf58wXgJhQN7P2ud+k3ptJ6i/NrV34sri8ZbhcnJNfd/GARnP7Fw6bsX3xl2C3AX6xzHWStWpluAxR2vq3rSdEWitOJMPtQHYG+XV5Gd4zNyn

resources:
  client:
    type: gcp:container:AzureClient
    properties:
      name: analytics
      location: us-west1
      tenantId: 11111111-1111-4111-8111-111111111111
      applicationId: 22222222-2222-4222-8222-222222222222

  cluster:
    type: gcp:container:AzureCluster
    properties:
      name: analytics
      location: us-west1
      azureRegion: westus2
      resourceGroupId: ${azureGroup}
      client: ${client.id}
      authorization:
        adminUsers: [{username: admin@example.test}]
      fleet: {project: "123456789012"}
      networking:
        virtualNetworkId: ${azureNetwork}
        podAddressCidrBlocks: [10.200.0.0/16]
        serviceAddressCidrBlocks: [10.201.0.0/24]
      controlPlane:
        version: ${gke.validVersions[0]}
        subnetId: ${azureNetwork}/subnets/control
        sshConfig:
          authorizedKey: ${sshKey}

  pool:
    type: gcp:container:AzureNodePool
    properties:
      name: queries
      cluster: ${cluster.name}
      location: ${cluster.location}
      version: ${gke.validVersions[0]}
      subnetId: ${azureNetwork}/subnets/nodes
      autoscaling: {minNodeCount: 1, maxNodeCount: 10}
      maxPodsConstraint: {maxPodsPerNode: 110}
      management: {autoRepair: true}
      config:
        vmSize: Standard_D8s_v3
        labels: {workload: queries}
        sshConfig:
          authorizedKey: ${sshKey}

outputs:
  endpoint: ${cluster.endpoint}
  # The Entra application has to trust this certificate.
  certificate: ${client.certificate}
