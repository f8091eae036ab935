//! Faults, failures, lost replies and interruptions.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sys::signal::Signal;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use super::{User, groups, run};
use crate::commands::Process;
use crate::support::App;

#[tokio::test]
async fn a_fault_is_shown_at_its_line() {
    let user = User::start().await;
    let document = "\u{feff}resources:\r\n  one:\r\n    type: azure:core:ResourceGroup\r\n    properties: {location: x, tgs: {}}\r\n";
    user.write("sub/Fleet.YML", document);
    let excerpt =
        "  --> sub/Fleet.YML:4:31\n 4 |     properties: {location: …, tgs: {}}\n   |                               ^\n";
    user.run("apply sub/Fleet.YML").await.says(3, &["did you mean `tags`?", excerpt]);
    assert_eq!(user.run("plan sub/Fleet.YML --json").await.json(3)["errors"][0]["line"], 4);

    user.write("broken.json", "{\n  \"resources\": ]");
    user.run("plan broken.json").await.says(3, &["error: broken.json: is not JSON", "broken.json:2:"]);
    user.run("plan missing.yaml").await.says(2, &["cannot read missing.yaml"]);
    user.write("huge.yaml", " ".repeat(9 << 20));
    user.run("plan huge.yaml").await.says(3, &["8 MiB"]);
}

#[tokio::test]
async fn a_faults_line_gives_no_secret_away() {
    let user = User::start().await;
    let yaml = r#"
resources:
  set:
    type: azure:compute:OrchestratedVirtualMachineScaleSet
    properties:
      instances: many
      osProfile: {linuxConfiguration: {adminPasword: hunter2}}
      extensions:
        - protectedSettings: |
            {"storageAccountKey": "hunter2", "sasToken": "${typo}"}
        - protectedSettings: Server=db;Pwd=hunter2;Token=${typo}
"#;
    let terraform = r#"
resource "azurerm_orchestrated_virtual_machine_scale_set" "set" {
  location = var.nowhere
  os_profile {
    custom_data = <<-END
      hunter2: login hunter2 ${var.typo}
    END
  }
  extension {
    protected_settings = jsonencode({
      key = "hunter2", other = var.slip
    })
  }
}
"#;
    for (file, text, shown) in [
        ("fleet.yaml", yaml, &["instances: many", "adminPasword: …"][..]),
        ("fleet/main.tf", terraform, &["location = var.nowhere", "${var.typo}", "var.slip"]),
        ("broken.yaml", "key: \"hunter2\" hunter2: [", &["broken.yaml:1:"]),
    ] {
        user.write(file, text);
        let ran = user.run(&format!("plan {file}")).await;
        assert!(!format!("{ran:?}").contains("hunter2"), "{}", ran.err);
        ran.says(3, shown);
    }
}

#[tokio::test]
async fn a_clouds_error_is_shown_with_its_control_characters_disarmed() {
    let user = User::start().await;
    let message = "no \u{1b}[2J\u{9b}room";
    user.app.cloud.fault(json!({"method": "PUT", "contains": "one", "effect": "status", "status": 400, "times": 1, "message": message})).await;
    user.write("fleet.json", groups(&["one", "two"]));

    for (command, code) in
        [("apply fleet.json", 1), ("watch fleet --json", 1), ("get fleet", 0), ("get fleet one --json", 0)]
    {
        let ran = user.run(command).await;
        assert!(ran.exits(code).contains(r"no \u001b[2J\u009broom"), "{ran:?}");
        assert!(!(ran.out + &ran.err).contains(['\u{1b}', '\u{9b}']));
    }
    user.run("apply fleet.json").await.exits(0);
}

#[tokio::test]
async fn cancelling_a_stack_stops_all_of_its_operations() {
    let user = User::of(App::api_only().await);
    user.write("fleet.json", groups(&["one"]));
    user.run("apply fleet.json --no-wait").await.exits(0);
    user.app.put("stacks/fleet/resources/two", &groups(&["two"])["resources"]["two"]).await.expect(202);
    user.app.put("stacks/other", groups(&["three"])).await.expect(202);

    assert_eq!(user.run("cancel fleet.json").await.exits(0).matches("Cancelled").count(), 2);

    let active = user.app.list("operations?active=true").await;
    assert_eq!(active.iter().map(|operation| &operation["stack"]).collect::<Vec<_>>(), ["other"]);
    user.run("cancel fleet").await.says(1, &["no operation is running"]);
}

#[tokio::test]
async fn an_interrupted_apply_says_how_to_go_on() {
    let user = User::of(App::api_only().await);
    user.write("fleet.json", groups(&["one"]));
    let mut apply = Process::spawn(&mut user.command("apply fleet.json"));
    crate::support::until("the label", async || {
        user.app.get("stacks/fleet").await.json["labels"]["applied-from"].is_string()
    })
    .await;
    assert_eq!(apply.signal(Signal::SIGINT).await.code(), Some(130));

    let log = apply.log();
    let advised = |verb: &str| {
        log.lines()
            .find_map(|line| line.split_once("fleetplane ").map(|(_, rest)| rest).filter(|rest| rest.starts_with(verb)))
            .unwrap()
    };
    user.run(advised("cancel")).await.says(0, &["Cancelled"]);
    user.run(advised("watch")).await.says(1, &["Cancelled"]);
    assert!(user.in_the_cloud().await.is_empty());
}

#[tokio::test]
async fn a_write_whose_reply_is_lost_takes_effect_once() {
    let user = User::start().await;
    user.write("fleet.json", groups(&["one"]));
    let (proxy, has_lost) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(AtomicBool::new(false)));
    let command = user.command(&format!("apply fleet.json --url http://{}", proxy.local_addr().unwrap()));

    let relay = async {
        loop {
            let server = TcpStream::connect(user.app.url.trim_start_matches("http://")).await.unwrap();
            tokio::spawn(lose_first_acceptance(proxy.accept().await.unwrap().0, server, has_lost.clone()));
        }
    };
    tokio::select! { ran = run(command) => ran.says(0, &["one  created"]), () = relay => {} }
    assert!(has_lost.load(Ordering::SeqCst));
    assert_eq!(user.app.list("operations").await.len(), 1);
}

async fn lose_first_acceptance(mut client: TcpStream, mut server: TcpStream, has_lost: Arc<AtomicBool>) {
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (client.split(), server.split());
    let replies = async {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from_server.read(&mut buffer).await {
            let is_lost = buffer.starts_with(b"HTTP/1.1 202") && !has_lost.swap(true, Ordering::SeqCst);
            if is_lost || to_client.write_all(&buffer[..length]).await.is_err() {
                break;
            }
        }
    };
    tokio::select! { () = replies => {}, _ = tokio::io::copy(&mut from_client, &mut to_server) => {} }
}

#[tokio::test]
async fn a_devs_token_goes_to_that_dev_alone() {
    let user = User::start().await;
    let info = json!({"url": user.app.url, "token": user.app.token, "sandboxUrl": "", "caFile": "", "env": {}});
    let bare = |line: &str| {
        let mut command = user.command(line);
        command.env_remove("FLEETPLANE_URL").env_remove("FLEETPLANE_TOKEN").current_dir(user.home.path().join("below"));
        run(command)
    };
    user.write("below/file", "");
    bare("get").await.says(2, &["fleetplane dev"]);

    user.write(".fleetplane/dev.json", info);
    bare("get").await.says(0, &["No stacks yet"]);
    let other = user.app.join(crate::support::Role::Api).await;
    bare(&format!("get --url {}", other.url())).await.says(2, &["there is no token"]);
    bare("get --token wrong").await.exits(5);
    // Bound and not listening, so the port refuses connections and nobody else can take it.
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    bare(&format!("get --url http://{} --token any", closed.local_addr().unwrap())).await.says(5, &["cannot reach"]);
}

#[tokio::test]
async fn destroy_marks_what_is_protected() {
    let user = User::start().await;
    let mut document = groups(&["kept", "other"]);
    document["resources"]["kept"]["options"] = json!({"protect": true});
    user.app.apply("fleet", document).await;
    user.run("destroy fleet --yes").await.says(4, &["! protected  kept", "- delete     other"]);
}

#[tokio::test]
async fn a_data_folder_with_no_dev_is_named() {
    let home = tempfile::tempdir().unwrap();
    let mut get = crate::commands::fleetplane(&["get", "--data-dir", "elsewhere"]);
    get.current_dir(&home);
    run(get).await.says(2, &["no `fleetplane dev` runs on elsewhere"]);
}
