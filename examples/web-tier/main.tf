# Web servers behind a load balancer, as an ordinary Terraform root module.

provider "azurerm" {
  features {}
}

resource "random_password" "admin" {
  length      = 24
  min_upper   = 1
  min_lower   = 1
  min_numeric = 1
}

resource "azurerm_orchestrated_virtual_machine_scale_set" "web" {
  name                        = "${var.name}-web"
  resource_group_name         = azurerm_resource_group.main.name
  location                    = azurerm_resource_group.main.location
  sku_name                    = "Standard_D2s_v5"
  instances                   = var.instances
  platform_fault_domain_count = 1

  source_image_reference {
    publisher = "Canonical"
    offer     = "ubuntu-24_04-lts"
    sku       = "server"
    version   = "latest"
  }

  os_disk {
    storage_account_type = "Premium_LRS"
    caching              = "ReadWrite"
  }

  os_profile {
    custom_data = base64encode("#cloud-config\npackages: [nginx]\n")

    linux_configuration {
      admin_username                  = "web"
      admin_password                  = random_password.admin.result
      disable_password_authentication = false
    }
  }

  network_interface {
    name    = "main"
    primary = true

    ip_configuration {
      name                                   = "main"
      primary                                = true
      subnet_id                              = azurerm_subnet.web.id
      load_balancer_backend_address_pool_ids = [azurerm_lb_backend_address_pool.web.id]
    }
  }
}

output "url" {
  value = "http://${azurerm_public_ip.web.ip_address}"
}
