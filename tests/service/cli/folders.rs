//! Terraform folders: what is sent, and what is not.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::User;

#[tokio::test]
async fn a_folder_is_sent_with_its_modules_templates_and_variables() {
    let user = User::start().await;
    user.write(
        "web/main.tf",
        r#"variable "a" {}
           variable "b" {}
           variable "c" { type = number }
           module "part" { source = "./modules/part" }
           output "all" { value = [var.a, var.b, var.c, module.part.text] }"#,
    );
    user.write(
        "web/modules/part/main.tf",
        r#"output "text" { value = templatefile("${path.module}/é f.tpl", { x = 1 }) }"#,
    );
    user.write("web/modules/part/é f.tpl", "x=${x}");
    user.write("web/terraform.tfvars", "a = \"own\"\nb = \"own\"\nc = 1");
    user.write("prod.tfvars", "b = \"file\"\nc = 2");
    // Sending any of these would pass the limit on a request.
    for unneeded in ["terraform.tfstate", ".terraform/modules/x/main.tf", "disk.img", "other/main.tf"] {
        user.write(&format!("web/{unneeded}"), " ".repeat(9 << 20));
    }
    symlink(".", user.home.path().join("web/loop")).unwrap();

    let applied = user.run("apply web --json --var-file prod.tfvars --var c=3").await.json(0);
    assert_eq!((&applied["stack"], &applied["outputs"]["all"]), (&json!("web"), &json!(["own", "file", 3, "x=1"])));

    user.write("web/modules/part/main.tf", "output \"text\" {\n  value = var.nothing\n}");
    user.run("plan web --var c=3").await.says(3, &["--> web/modules/part/main.tf:2:"]);
}

#[tokio::test]
async fn state_and_what_lies_outside_are_never_sent() {
    let user = User::start().await;
    let outside = user.write("outside/private.txt", "private-text");
    user.write("web/terraform.tfstate", "private-text");
    user.write("web/.terraform/environment", "private-text");
    let web = user.home.path().join("web");
    symlink(&outside, web.join("link.txt")).unwrap();
    symlink(outside.parent().unwrap(), web.join("linked")).unwrap();
    symlink("terraform.tfstate", web.join("state.txt")).unwrap();

    for path in [
        "terraform.tfstate",
        ".terraform/environment",
        "link.txt",
        "linked/private.txt",
        "state.txt",
        "../outside/private.txt",
    ] {
        user.write("web/main.tf", format!("output \"text\" {{ value = file(\"{path}\") }}"));
        let ran = user.run("apply web").await;
        assert!([2, 3].contains(&ran.code) && !ran.out.contains("private-text"), "{path}: {ran:?}");
    }

    // Left out in silence, its resources would be planned as deleted.
    user.write("web/main.tf", "");
    symlink(user.write("outside/more.tf", ""), web.join("more.tf")).unwrap();
    user.run("apply web").await.says(2, &["web/more.tf is a link"]);
    assert!(user.app.list("stacks").await.is_empty());

    std::fs::remove_file(web.join("more.tf")).unwrap();
    symlink(user.write("web/data/own.txt", "own-text"), web.join("inside.txt")).unwrap();
    user.write("web/main.tf", r#"output "text" { value = file("inside.txt") }"#);
    user.run("apply web").await.says(0, &["own-text"]);
}
