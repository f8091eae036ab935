# Shared by every configuration beside this file.

variable "name" {
  description = "Keeps the tests apart: it is in the ID of everything a test makes."
  type        = string
}

variable "size" {
  description = "What an update changes."
  type        = number
  default     = 5
}

locals {
  ssh_key = "ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAABAQDSUNwC4q21EMtCQ6YHZHE750tJYXktlpeq54DdPvXWNf0I8kogLCSnnheY80RDaVJpTC3UI79fMsNb/Tf0W83UlzRNaxlaAwsskx3lirbFDWDRufPYoumel9rJF7Skk0h1EuaNVsd6PhTbS5lcHQ0w7vuEr+2QI6AT0yVrxLDQo7QBY51UKbzYwlfOdjGH82SEwOmTnSCu444PvImid4gwxxcUC3yeT6UC7lPJYIQILCzEHkqEpyTUg8xvZ133rR1rQWA0dAyJgH+1Mc7B8ejzF1sKBiqpAKhhf4ykLXQtgE5gPDObALdVnagkprm09XM/nFcbTnzymv+LTvNa6X7J interop"
}
