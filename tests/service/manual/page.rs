//! A page's `sh` blocks. A `text` block right after one shows some of what it prints, with `…` for any text.

use std::path::Path;

use itertools::Itertools;
use regex::Regex;

const MARK: &str = "=== next block ===";

pub struct Page {
    /// Commands, and the output that is shown for them.
    blocks: Vec<(String, String)>,
}

impl Page {
    pub fn read(path: &Path) -> Self {
        let block = Regex::new(r"(?ms)^```sh\n(.*?)^```\n(?:\s*```text\n(.*?)^```\n)?").unwrap();
        let text = std::fs::read_to_string(path).unwrap();
        let blocks = block
            .captures_iter(&text)
            .map(|found| (found[1].into(), found.get(2).map_or("", |shown| shown.as_str()).into()));
        Self { blocks: blocks.collect() }
    }

    /// Those of the command with which the page starts `dev`.
    pub fn dev_arguments(&self) -> Vec<&str> {
        let lines = self.blocks.iter().flat_map(|(commands, _)| commands.lines());
        let commands = lines.filter_map(|line| line.strip_prefix("cargo run -- ").or(line.strip_prefix("fleetplane ")));
        let mut arguments =
            commands.map(|command| command.split_whitespace().take_while(|word| *word != "#").collect_vec());
        arguments.find(|arguments| arguments[0] == "dev").expect("the page starts `dev`")
    }

    pub fn script(&self) -> String {
        self.blocks.iter().map(|(commands, _)| commands).join(&format!("echo '{MARK}'\n"))
    }

    /// `dev_log` is the output of the block that starts `dev`.
    pub fn check(&self, output: &str, dev_log: &str) {
        let starts_dev = self.dev_arguments().join(" ");
        for ((commands, shown), printed) in self.blocks.iter().zip_eq(output.split(MARK)) {
            let printed = if commands.contains(&starts_dev) { format!("{dev_log}{printed}") } else { printed.into() };
            for line in shown.lines() {
                let pattern = line.trim().split('…').map(regex::escape).join(".*");
                assert!(
                    Regex::new(&pattern).unwrap().is_match(&printed),
                    "{commands}\nshould print\n{line}\nbut printed\n{printed}"
                );
            }
        }
    }
}
