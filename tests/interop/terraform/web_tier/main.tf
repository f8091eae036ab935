resource "azurerm_resource_group" "main" {
  name     = var.name
  location = "swedencentral"
}

locals {
  group    = azurerm_resource_group.main.name
  location = azurerm_resource_group.main.location
}

resource "azurerm_virtual_network" "main" {
  name                = "network"
  resource_group_name = local.group
  location            = local.location
  address_space       = ["10.9.0.0/16"]
}

resource "azurerm_subnet" "main" {
  name                 = "web"
  resource_group_name  = local.group
  virtual_network_name = azurerm_virtual_network.main.name
  address_prefixes     = ["10.9.0.0/24"]
}

resource "azurerm_network_security_group" "main" {
  name                = "web"
  resource_group_name = local.group
  location            = local.location
}

resource "azurerm_network_security_rule" "https" {
  name                        = "https"
  resource_group_name         = local.group
  network_security_group_name = azurerm_network_security_group.main.name
  priority                    = 100 + var.size
  direction                   = "Inbound"
  access                      = "Allow"
  protocol                    = "Tcp"
  source_address_prefix       = "Internet"
  source_port_range           = "*"
  destination_address_prefix  = "*"
  destination_port_range      = "443"
}

resource "azurerm_subnet_network_security_group_association" "main" {
  subnet_id                 = azurerm_subnet.main.id
  network_security_group_id = azurerm_network_security_group.main.id
}

resource "azurerm_public_ip" "main" {
  for_each = toset(["in", "out"])

  name                = each.key
  resource_group_name = local.group
  location            = local.location
  allocation_method   = "Static"
}

resource "azurerm_nat_gateway" "main" {
  name                = "out"
  resource_group_name = local.group
  location            = local.location
}

resource "azurerm_nat_gateway_public_ip_association" "main" {
  nat_gateway_id       = azurerm_nat_gateway.main.id
  public_ip_address_id = azurerm_public_ip.main["out"].id
}

resource "azurerm_subnet_nat_gateway_association" "main" {
  subnet_id      = azurerm_subnet.main.id
  nat_gateway_id = azurerm_nat_gateway.main.id
}

resource "azurerm_lb" "main" {
  name                = "in"
  resource_group_name = local.group
  location            = local.location

  frontend_ip_configuration {
    name                 = "public"
    public_ip_address_id = azurerm_public_ip.main["in"].id
  }
}

resource "azurerm_lb_backend_address_pool" "main" {
  name            = "web"
  loadbalancer_id = azurerm_lb.main.id
}

resource "azurerm_lb_probe" "main" {
  name            = "https"
  loadbalancer_id = azurerm_lb.main.id
  port            = 443
}

resource "azurerm_lb_rule" "main" {
  name                           = "https"
  loadbalancer_id                = azurerm_lb.main.id
  frontend_ip_configuration_name = "public"
  backend_address_pool_ids       = [azurerm_lb_backend_address_pool.main.id]
  probe_id                       = azurerm_lb_probe.main.id
  protocol                       = "Tcp"
  frontend_port                  = 443
  backend_port                   = 443
}
