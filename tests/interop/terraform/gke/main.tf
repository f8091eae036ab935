locals {
  group   = "/subscriptions/00000000-0000-4000-8000-000000000001/resourceGroups/kubernetes"
  network = "${local.group}/providers/Microsoft.Network/virtualNetworks/kubernetes"
}

data "google_container_azure_versions" "offered" {
  location = "us-east4"
}

resource "google_container_azure_client" "main" {
  name           = var.name
  location       = "us-east4"
  tenant_id      = "11111111-1111-4111-8111-111111111111"
  application_id = "22222222-2222-4222-8222-222222222222"
}

resource "google_container_azure_cluster" "main" {
  name              = var.name
  location          = "us-east4"
  azure_region      = "eastus2"
  resource_group_id = local.group
  client            = "projects/123456789012/locations/us-east4/azureClients/${google_container_azure_client.main.name}"

  authorization {
    admin_users {
      username = "admin@example.test"
    }
  }

  control_plane {
    version   = data.google_container_azure_versions.offered.valid_versions[0]
    subnet_id = "${local.network}/subnets/control"

    ssh_config {
      authorized_key = local.ssh_key
    }
  }

  networking {
    virtual_network_id          = local.network
    pod_address_cidr_blocks     = ["10.128.0.0/16"]
    service_address_cidr_blocks = ["10.129.0.0/24"]
  }

  fleet {
    project = "123456789012"
  }
}

resource "google_container_azure_node_pool" "main" {
  name      = "workers"
  location  = "us-east4"
  cluster   = google_container_azure_cluster.main.name
  version   = data.google_container_azure_versions.offered.valid_versions[0]
  subnet_id = "${local.network}/subnets/workers"

  autoscaling {
    min_node_count = 1
    max_node_count = var.size
  }

  config {
    labels = { role = "worker" }

    ssh_config {
      authorized_key = local.ssh_key
    }
  }

  max_pods_constraint {
    max_pods_per_node = 64
  }
}
