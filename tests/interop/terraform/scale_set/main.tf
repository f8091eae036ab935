resource "azurerm_resource_group" "main" {
  name     = var.name
  location = "Sweden Central"
}

resource "azurerm_virtual_network" "main" {
  name                = "network"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  address_space       = ["10.8.0.0/16"]
}

resource "azurerm_subnet" "main" {
  name                 = "builders"
  resource_group_name  = azurerm_resource_group.main.name
  virtual_network_name = azurerm_virtual_network.main.name
  address_prefixes     = ["10.8.4.0/22"]
}

resource "azurerm_orchestrated_virtual_machine_scale_set" "main" {
  name                        = "builders"
  resource_group_name         = azurerm_resource_group.main.name
  location                    = azurerm_resource_group.main.location
  platform_fault_domain_count = 1
  zones                       = ["3", "1"]
  sku_name                    = "Standard_D4s_v5"
  instances                   = var.size
  priority                    = "Spot"
  eviction_policy             = "Delete"
  user_data_base64            = base64encode("queue=builds")
  tags                        = { purpose = "interop" }

  os_profile {
    custom_data = base64encode("#cloud-config\n")

    linux_configuration {
      admin_username = "builder"

      admin_ssh_key {
        username   = "builder"
        public_key = local.ssh_key
      }
    }
  }

  source_image_reference {
    publisher = "Debian"
    offer     = "debian-12"
    sku       = "12-gen2"
    version   = "latest"
  }

  os_disk {
    caching              = "ReadOnly"
    storage_account_type = "StandardSSD_LRS"
  }

  data_disk {
    lun                  = 1
    caching              = "None"
    disk_size_gb         = 256
    storage_account_type = "Premium_LRS"
  }

  network_interface {
    name    = "main"
    primary = true

    ip_configuration {
      name      = "private"
      primary   = true
      subnet_id = azurerm_subnet.main.id
    }
  }

  extension {
    name                 = "enrol"
    publisher            = "Microsoft.Azure.Extensions"
    type                 = "CustomScript"
    type_handler_version = "2.1"
    settings             = jsonencode({ skipDos2Unix = true })
    protected_settings   = jsonencode({ commandToExecute = "enrol --token made-up" })
  }
}
