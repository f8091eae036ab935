variable "name" {
  type    = string
  default = "storefront"
}

variable "location" {
  type    = string
  default = "UK South"
}

variable "instances" {
  type    = number
  default = 2
}

variable "ports" {
  description = "The load balancer's public ports, by name."
  type        = map(number)
  default     = { http = 80, https = 443 }
}
