use std::fs;
use std::path::Path;

use futures::future::join_all;

use super::*;

fn read(example: &Path) -> Body {
    let Ok(files) = fs::read_dir(example) else { return Body::Raw("application/yaml", fs::read(example).unwrap()) };
    let file = |file: fs::DirEntry| (file.file_name().into_string().unwrap(), fs::read(file.path()).unwrap());
    Body::Files(files.map(Result::unwrap).map(file).collect(), None)
}

#[tokio::test]
async fn the_examples_apply_side_by_side_and_destroy_cleanly() {
    let app = App::start().await;
    let examples = [
        "three-clouds.yaml",
        "scale-set.yaml",
        "service-fabric.yaml",
        "gke-on-azure.yaml",
        "provisioning-group.yaml",
        "web-tier",
    ];
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    let stacks = examples.map(|example| (example.trim_end_matches(".yaml"), read(&folder.join(example))));

    join_all(stacks.iter().map(|(stack, document)| app.apply(stack, document))).await;
    for (stack, document) in &stacks {
        assert_eq!(settle(&app, stack, document).await, [""; 0], "{stack}");
    }
    join_all(stacks.iter().map(|(stack, _)| app.destroy(stack))).await;
    assert_eq!(app.cloud.resources().await, Vec::<Value>::new());
}
