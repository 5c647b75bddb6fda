//! Edits a plan at random, and scores a stale guide against the true counts of the result.

use super::dice::Dice;
use crate::Result;
use crate::bridge::Carried;
use crate::plan::{Call, Guide, Measurement, Plan, Policy};

/// The canonical text of a plan, by functions and blocks.
struct Draft {
    /// The first line of each, and its blocks.
    functions: Vec<(String, Vec<Block>)>,
}

#[derive(Clone)]
struct Block {
    name: String,
    /// With their parentheses, if there are any.
    params: String,
    /// The last is the terminator.
    lines: Vec<String>,
}

/// Replaces each `old` that is a whole name.
fn renamed(line: &str, old: &str, new: &str) -> String {
    let is_name = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let rename = |piece: &str| match piece.strip_prefix(old).filter(|rest| !rest.contains(is_name)) {
        Some(rest) => format!("{new}{rest}"),
        None => piece.into(),
    };
    line.split_inclusive(|character| !is_name(character)).map(rename).collect()
}

impl Block {
    /// An edge to `target` that passes on this block's parameters.
    fn edge_to(&self, target: &str) -> String {
        let names = self.params.split(['(', ',']).filter_map(|param| Some(param.split_once(':')?.0));
        format!("{target}({})", names.collect::<Vec<_>>().join(","))
    }

    /// Gives its body to a new block, which it returns, and takes `lines` instead.
    fn hand_over(&mut self, name: String, lines: Vec<String>) -> Self {
        Self { name, params: self.params.clone(), lines: std::mem::replace(&mut self.lines, lines) }
    }

    /// Uses the opposite compare, and exchanges the arms.
    fn invert(&mut self) -> Option<()> {
        let (condition, arms) = self.lines.last()?.strip_prefix("br ")?.split_once(", ")?;
        let split = arms
            .match_indices(", ")
            .map(|(at, _)| at)
            .find(|&at| arms[..at].contains('(') == arms[..at].contains(')'))?;
        let branch = format!("br {condition}, {}, {}", &arms[split + 2..], &arms[..split]);
        let start = format!("{condition} = ");
        let position = self.lines.iter().rposition(|line| line.starts_with(&start))?;
        let (op, operands) = self.lines[position][start.len()..].split_once(' ')?;
        let pairs = [["lt", "ge"], ["le", "gt"], ["eq", "ne"]];
        let opposite = pairs.iter().find(|pair| pair.contains(&op))?.iter().find(|&&other| other != op)?;
        self.lines[position] = format!("{start}{opposite} {operands}");
        self.lines.last_mut().map(|last| *last = branch)
    }
}

impl Draft {
    fn new(plan: &Plan) -> Self {
        let mut functions: Vec<(String, Vec<Block>)> = Vec::new();
        for line in plan.to_string().lines() {
            match (functions.last_mut(), line.strip_suffix(':')) {
                _ if line.starts_with("fn ") => functions.push((line.into(), Vec::new())),
                (Some((_, blocks)), Some(head)) => {
                    let (name, params) = head.split_at(head.find('(').unwrap_or(head.len()));
                    blocks.push(Block { name: name.into(), params: params.into(), lines: Vec::new() });
                }
                (Some((_, blocks)), None) if line.starts_with(' ') => {
                    blocks.last_mut().into_iter().for_each(|block| block.lines.push(line.trim().into()));
                }
                _ => {}
            }
        }
        Self { functions }
    }

    fn text(&self) -> String {
        let block = |block: &Block| format!("{}{}:\n{}\n", block.name, block.params, block.lines.join("\n"));
        self.functions
            .iter()
            .map(|(head, blocks)| format!("{head}\n{}}}\n", blocks.iter().map(block).collect::<String>()))
            .collect()
    }

    /// Makes an edit that a person might, with `fresh` for any new name. It may leave no valid plan.
    fn edit(&mut self, dice: &mut Dice, fresh: &str) {
        let function = dice.below(self.functions.len());
        let blocks = &mut self.functions[function].1;
        let (chosen, other) = (dice.below(blocks.len()), dice.below(blocks.len()));
        let (block, rest) = (&mut blocks[chosen], format!("{fresh}_rest"));
        let (at, onward) = (dice.below(block.lines.len()), block.edge_to(&rest));
        let added = match dice.below(8) {
            0 => return block.lines.insert(at, format!("{fresh} = {} 3, 4", dice.word("add mul xor"))),
            1 => return block.invert().unwrap_or_default(),
            2 if chosen.min(other) > 0 => return blocks.swap(chosen, other),
            2 => return,
            3 => {
                let old = std::mem::replace(&mut block.name, fresh.into());
                return blocks
                    .iter_mut()
                    .filter_map(|block| block.lines.last_mut())
                    .for_each(|line| *line = renamed(line, &old, fresh));
            }
            4 => vec![block.hand_over(rest, vec![format!("{fresh} = neg 1"), format!("tail {onward}")])],
            // A guard that is never taken.
            5 => {
                let ending = dice.pick(&[format!("tail {fresh}"), "ret 0".into(), "ret 0.0".into()]);
                let refusal = Block { name: fresh.into(), params: String::new(), lines: vec![ending] };
                vec![
                    block.hand_over(
                        rest,
                        vec![format!("{fresh} = lt 1, 0"), format!("br {fresh}, {fresh}, {onward}")],
                    ),
                    refusal,
                ]
            }
            // A second copy of the block, for the edges of one other block.
            6 if chosen > 0 => {
                let (twin, old) = (Block { name: fresh.into(), ..block.clone() }, block.name.clone());
                let mut terminators = blocks.iter_mut().filter_map(|block| block.lines.last_mut());
                terminators
                    .find(|line| renamed(line, &old, fresh) != **line)
                    .into_iter()
                    .for_each(|line| *line = renamed(line, &old, fresh));
                vec![twin]
            }
            _ => {
                let old = self.functions[function].0[3..].split('(').next().unwrap_or_default().to_owned();
                for (head, blocks) in &mut self.functions {
                    let calls = blocks
                        .iter_mut()
                        .flat_map(|block| &mut block.lines)
                        .filter(|line| line.contains("= call "));
                    calls
                        .chain([head])
                        .for_each(|line| *line = line.replace(&format!(" {old}("), &format!(" {fresh}(")));
                }
                return;
            }
        };
        blocks.splice(chosen + 1..chosen + 1, added);
    }
}

/// `plan` after so many edits, each of which changes it and none of which changes what it computes.
pub fn edited(plan: &Plan, edits: usize, seed: u64) -> Plan {
    let (mut dice, mut plan) = (Dice::new(&[], seed), plan.clone());
    for number in 0..edits {
        plan = loop {
            let mut draft = Draft::new(&plan);
            draft.edit(&mut dice, &format!("edit{number}"));
            if let Some(next) = Plan::parse(draft.text()).ok().filter(|next| *next != plan) {
                break next;
            }
        };
    }
    plan
}

/// For each seed, the overlap with the true counts of the guide that is carried over so many edits.
pub fn overlaps(plan: &Plan, call: &Call, edits: usize, seeds: std::ops::Range<u64>) -> Result<Vec<f64>> {
    let profile = Measurement::new(plan, call.clone(), Policy::Ordinary, None)?.profile()?;
    let overlap = |seed| {
        let new = edited(plan, edits, seed);
        let truth = Guide::measure(&new, call.clone(), None)?;
        Ok(Carried::new(&new, &profile).map_or(0.0, |carried| carried.guide.overlap(&truth)))
    };
    seeds.map(overlap).collect()
}
