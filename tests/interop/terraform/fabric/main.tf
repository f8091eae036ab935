resource "azurerm_resource_group" "main" {
  name     = var.name
  location = "swedencentral"
}

resource "azurerm_service_fabric_managed_cluster" "main" {
  name                   = "orders"
  resource_group_name    = azurerm_resource_group.main.name
  location               = azurerm_resource_group.main.location
  sku                    = "Standard"
  client_connection_port = 19000
  http_gateway_port      = 19080
  username               = "operator"
  password               = "Invented-Passw0rd"

  lb_rule {
    protocol       = "tcp"
    frontend_port  = 443
    backend_port   = 8443
    probe_protocol = "tcp"
  }

  dynamic "node_type" {
    for_each = ["system", "workers"]

    content {
      name                   = node_type.value
      primary                = node_type.key == 0
      vm_instance_count      = var.size
      vm_size                = "Standard_D2s_v3"
      data_disk_size_gb      = 128
      application_port_range = "20000-30000"
      ephemeral_port_range   = "49152-65534"
      vm_image_publisher     = "MicrosoftWindowsServer"
      vm_image_offer         = "WindowsServer"
      vm_image_sku           = "2022-Datacenter"
      vm_image_version       = "latest"
    }
  }

  lifecycle {
    # The service adds this tag.
    ignore_changes = [tags["SFRP.DisableDefaultOutboundAccess"]]
  }
}
