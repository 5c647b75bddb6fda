//! Where the commands come from.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::session::{ROOT, Step};
use crate::support::{PROFSEAL, stdout_of};

/// Each page that has `sh` or `console` blocks. One marked `sh setup` installs or builds, and is left out.
pub fn pages() -> Vec<(String, Vec<Step>)> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap();
    let mut paths: Vec<_> =
        docs.map(|page| format!("docs/{}", page.unwrap().file_name().display())).collect();
    paths.extend(["README.md", "conformance/README.md", "corpus/README.md"].map(String::from));
    paths.sort();
    let read = |path: String| {
        let page = fs::read_to_string(Path::new(ROOT).join(&path)).unwrap();
        (path, page.split("\n```").skip(1).step_by(2).flat_map(steps_of_block).collect::<Vec<_>>())
    };
    paths.into_iter().map(read).filter(|(_, steps)| !steps.is_empty()).collect()
}

fn steps_of_block(block: &str) -> Vec<Step> {
    let exchange = |text: &str| {
        let (command, printed) = text.split_once('\n').unwrap_or((text, ""));
        Step { script: command.into(), prints: Some(printed.into()) }
    };
    match block.split_once('\n') {
        Some(("sh", script)) => vec![Step { script: script.into(), prints: None }],
        Some(("console", _)) => block.split("\n$ ").skip(1).map(exchange).collect(),
        _ => Vec::new(),
    }
}

/// The examples in the help of `command` and of each below it. One without subcommands must have some.
pub fn help_examples(command: &str) -> Vec<(String, Vec<Step>)> {
    let help = stdout_of(Command::new(PROFSEAL).args(command.split(' ').skip(1)).arg("--help"));
    let help = String::from_utf8(help).unwrap();
    let section = |title: &'static str| {
        let lines = help.lines().skip_while(move |line| !line.starts_with(title)).skip(1);
        lines.map_while(|line| line.strip_prefix("  "))
    };
    let names = section("Commands:").filter_map(|line| line.split(' ').next());
    let below = names.filter(|name| !["", "help"].contains(name));
    let mut topics: Vec<_> = below.flat_map(|name| help_examples(&format!("{command} {name}"))).collect();
    let script = section("Example").collect::<Vec<_>>().join("\n");
    if !script.is_empty() || topics.is_empty() {
        topics.push((command.into(), vec![Step { script, prints: None }]));
    }
    topics
}
