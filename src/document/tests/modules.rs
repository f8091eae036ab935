//! Local modules, and the files that a client sends.

use super::*;

pub const FILES: [(&str, &str); 4] = [
    (
        "main.tf",
        r#"
        provider "azurerm" { alias = "west" }
        variable "password" { default = "s3cret" }
        resource "azurerm_group" "first" {}
        module "site" {
          source     = "./modules/site"
          for_each   = { a = 1, b = 2 }
          size       = each.value
          password   = var.password
          providers  = { azurerm = azurerm.west }
          depends_on = [azurerm_group.first]
        }
        resource "azurerm_group" "last" { depends_on = [module.site] }
        moved {
          from = module.old
          to   = module.site["a"]
        }
        output "ids" { value = module.site["b"].ids }
        output "counts" { value = { for key, site in module.site : key => length(site.ids) } }
        output "password" { value = var.password }"#,
    ),
    (
        "modules/site/main.tf",
        r#"
        variable "size" { type = number }
        variable "password" {}
        module "group" { source = "../group" }
        resource "azurerm_machine" "m" {
          count    = var.size
          version  = templatefile("${path.module}/version.tftpl", { group = module.group.id })
          profile { password = var.password }
        }
        output "ids" { value = azurerm_machine.m[*].id }"#,
    ),
    ("modules/site/version.tftpl", "in ${group}"),
    ("modules/group/main.tf", "resource \"azurerm_group\" \"g\" {}\noutput \"id\" { value = azurerm_group.g.id }"),
];

#[test]
fn local_modules_have_instances_inputs_and_outputs() {
    let document = read(files(&FILES));
    let applied = Applied::of(&document);
    let (machine, group) =
        (r#"module.site["a"].azurerm_machine.m[0]"#, r#"module.site["a"].module.group.azurerm_group.g"#);
    assert_eq!(applied.property(machine, "version").masked(), format!("in id/{group}"));
    let ids = [0, 1].map(|index| format!(r#"id/module.site["b"].azurerm_machine.m[{index}]"#));
    assert_eq!(applied.outputs(), json!({"ids": ids, "counts": {"a": 1, "b": 2}, "password": "[secret]"}));

    let inner = &document.resources[group];
    assert_eq!(
        (inner.options.connection.as_deref(), Vec::from_iter(&inner.references)),
        (Some("west"), vec![&"azurerm_group.first".to_owned()])
    );
    assert_eq!(inner.options.aliases[0], "module.old.module.group.azurerm_group.g");
    assert_eq!(document.resources["azurerm_group.last"].references.len(), 5);
}

#[test]
fn two_modules_can_read_each_other() {
    let root = "module \"a\" {\n source = \"./m\"\n peer = module.b.id\n}\nmodule \"b\" {\n source = \"./m\"\n peer = module.a.id\n}";
    let module = "variable \"peer\" {}\nresource \"azurerm_group\" \"g\" {}\nresource \"azurerm_machine\" \"m\" { group_id = var.peer }\n\
                  output \"id\" { value = azurerm_group.g.id }";
    let applied = applied(files(&[("main.tf", root), ("m/main.tf", module)]));
    assert_eq!(applied.property("module.a.azurerm_machine.m", "groupId").masked(), "id/module.b.azurerm_group.g");
}

#[test]
fn a_wrong_call_is_a_fault() {
    let root = "module \"a\" {\n source = \"./m\"\n sise = 1\n}\nmodule \"b\" { source = \"./absent\" }\noutput \"o\" { value = module.a.idd }";
    let module = "variable \"size\" {}\noutput \"id\" { value = 1 }\nmodule \"again\" { source = \"../m\" }";
    assert_faults(
        files(&[("main.tf", root), ("z/../m/main.tf", module)]),
        &[
            "3 …the module calls itself",
            "1 …needs a value for `size`",
            "3 …did you mean `size`?",
            "5 …no `.tf` file was sent in `absent`",
            "6 …did you mean `id`?",
        ],
    );
}

#[test]
fn a_client_sends_only_what_the_configuration_names() {
    let root = r#"
        module "m" { source = "./modules/m" }
        locals {
          a = file("init.yaml")
          b = templatefile("${path.module}/roles/${var.role}.sh", {})
          c = file(var.key_file)
          d = file("terraform.tfstate")
        }"#;
    let module = r#"locals { a = [filebase64("${path.module}/data.bin"), fileset(path.module, "rules/**/*.csv")] }"#;
    let wanted = [
        "a.auto.tfvars",
        "init.yaml",
        "keys/id.pub",
        "main.tf",
        "modules/m/data.bin",
        "modules/m/main.tf",
        "modules/m/rules/a.csv",
        "modules/m/rules/deep/b.csv",
        "roles/db.sh",
        "roles/web.sh",
    ];
    let unwanted = [
        "terraform.tfstate",
        ".terraform/m/main.tf",
        "prod.tfvars",
        "keys/id",
        "roles/notes.md",
        "modules/n/main.tf",
        "modules/m/rules/notes.md",
        "rules/c.csv",
        ".env",
    ];
    let paths = wanted.iter().chain(&unwanted).map(|path| path.to_string()).collect();
    let mut read = |path: &str| match path {
        "main.tf" => Some(bytes(root)),
        "modules/m/main.tf" => Some(bytes(module)),
        "a.auto.tfvars" => Some(bytes("key_file = \"./keys/id.pub\"")),
        other => panic!("{other} need not be read"),
    };
    assert_eq!(Vec::from_iter(files_needed(&paths, &mut read)), wanted);
}

#[test]
fn a_file_set_that_a_client_could_not_work_out_is_refused() {
    for (arguments, fault) in [
        (r#"path.module, "*.${lower("CSV")}""#, "1 …must be quoted text"),
        (r#"lower("RULES"), "*""#, "1 …must be quoted text"),
        (r#""..", "*""#, "1 …outside the files"),
        (r#""rules", "../*""#, "1 …must stay inside"),
    ] {
        assert_faults(hcl(&format!("locals {{ a = fileset({arguments}) }}")), &[fault]);
    }
}
