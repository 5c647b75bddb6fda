//! Makes a plan smaller by functions, arms, blocks, parameters and instructions.

use crate::harness::shrink::{Shrink, Sites};
use crate::plan::Plan;

/// Canonical text, which has one label, instruction or terminator on each line. Not every reduction is a valid plan.
#[derive(Clone, PartialEq)]
pub(in crate::harness) struct Reducible {
    /// The comments that the file starts with, which may hold its arguments.
    heading: String,
    lines: Vec<String>,
}

impl Reducible {
    pub fn new(file: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(file);
        let heading = text.split_inclusive('\n').take_while(|line| line.starts_with('#')).collect();
        Some(Self { heading, lines: Plan::parse(file).ok()?.to_string().lines().map(String::from).collect() })
    }

    /// The file, if it is a valid plan.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        let text = format!("{}{}\n", self.heading, self.lines.join("\n"));
        Plan::parse(&text).is_ok().then(|| text.into())
    }

    /// Removes runs of lines, each from one that `starts` accepts to the next that `ends` does.
    fn remove_runs(&mut self, sites: &mut Sites, starts: fn(&str) -> bool, ends: fn(&str) -> bool) {
        let mut is_removing = false;
        self.lines.retain(|line| {
            if starts(line) || ends(line) {
                is_removing = starts(line) && sites.take();
            }
            !is_removing
        });
    }

    /// Replaces lines of blocks by the simpler ones that `simpler` offers.
    fn replace(&mut self, sites: &mut Sites, simpler: fn(&str) -> Vec<String>) {
        for line in self.lines.iter_mut().filter(|line| line.starts_with(' ')) {
            if let Some(chosen) = simpler(line.trim()).into_iter().filter(|_| sites.take()).last() {
                *line = format!("    {chosen}");
            }
        }
    }

    /// Removes parameters of blocks, along with their arguments on every edge.
    fn remove_parameters(&mut self, sites: &mut Sites) {
        for function in self.lines.split_mut(|line| line == "}") {
            for number in 0..function.len() {
                let Some((label, rest)) =
                    function[number].split_once('(').filter(|_| is_label(&function[number]))
                else {
                    continue;
                };
                let (opening, kept) =
                    (format!("{label}("), Vec::from_iter(rest.split(", ").map(|_| !sites.take())));
                let is_edges = |line: &str| {
                    ["    tail ", "    br ", "    switch "].iter().any(|start| line.starts_with(start))
                };
                for line in function
                    .iter_mut()
                    .filter(|line| kept.contains(&false) && (is_label(line) || is_edges(line)))
                {
                    *line = line.split_inclusive(')').map(|piece| without(piece, &opening, &kept)).collect();
                }
            }
        }
    }
}

/// If `piece` ends with a list after `opening`, keeps only some of its items.
fn without(piece: &str, opening: &str, kept: &[bool]) -> String {
    match piece.strip_suffix(')').and_then(|piece| piece.split_once(opening)) {
        Some((before, list)) if before.is_empty() || before.ends_with(' ') => {
            let items: Vec<&str> =
                list.split(", ").zip(kept).filter(|(_, is_kept)| **is_kept).map(|(item, _)| item).collect();
            format!("{before}{opening}{})", items.join(", "))
        }
        _ => piece.into(),
    }
}

fn is_label(line: &str) -> bool {
    line.ends_with(':')
}

fn single_arms(line: &str) -> Vec<String> {
    let mut depth = 0;
    let between_edges = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth == 0
    };
    let is_branch = line.starts_with("br ") || line.starts_with("switch ");
    line.split(between_edges).skip(1).filter(|_| is_branch).map(|edge| format!("tail{edge}")).collect()
}

fn constants(line: &str) -> Vec<String> {
    let start = match line.split_once(" = ") {
        Some((name, _)) => format!("{name} = copy"),
        None => "ret".into(),
    };
    let all = ["0", "0.0", "false"].map(|zero| format!("{start} {zero}"));
    if all.iter().any(|simplest| simplest == line) { Vec::new() } else { all.into() }
}

impl Shrink for Reducible {
    const PASSES: usize = 6;

    fn reduce(&mut self, pass: usize, sites: &mut Sites) {
        match pass {
            0 => self.remove_runs(sites, |line| line.starts_with("fn "), |_| false),
            1 => self.replace(sites, single_arms),
            2 => self.remove_runs(sites, is_label, |line| line == "}"),
            3 => {
                self.remove_runs(sites, |line| line.contains(" = ") || line.starts_with("    set "), |_| true)
            }
            4 => self.replace(sites, constants),
            _ => self.remove_parameters(sites),
        }
    }
}
