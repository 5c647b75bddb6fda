//! A profile for people: where the weight is, beside the code.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};

use super::measure::Measurement;
use crate::Result;
use crate::plan::counts::sum;
use crate::plan::encode::{Atom, Class, Encoding, EventSite};
use crate::plan::format::BlockText;
use crate::plan::model::Plan;

impl Encoding<'_> {
    /// The offset and Intel syntax of each instruction of `atom`.
    pub fn disassemble(&self, atom: &Atom) -> Vec<(u64, String)> {
        if atom.class == Class::Filler {
            return vec![(atom.start as u64, format!("({} bytes of filler)", atom.end - atom.start))];
        }
        let mut formatter = IntelFormatter::new();
        let options = formatter.options_mut();
        options.set_hex_prefix("0x");
        options.set_hex_suffix("");
        options.set_uppercase_hex(false);
        options.set_branch_leading_zeros(false);
        options.set_space_after_operand_separator(true);
        let decoder =
            Decoder::with_ip(64, &self.code()[atom.start..atom.end], atom.start as u64, DecoderOptions::NONE);
        let line = |instruction: iced_x86::Instruction| {
            let mut text = String::new();
            formatter.format(&instruction, &mut text);
            (instruction.ip(), text)
        };
        decoder.into_iter().map(line).collect()
    }
}

fn described(plan: &Plan, site: EventSite) -> String {
    let label = site.label(plan);
    let (block, text) = (plan.full_name(label), BlockText::new(plan, label));
    match site {
        EventSite::Enter(function) => format!("{}  entry", plan[function].name),
        EventSite::Inst(site) => format!("{block}:{}  {}", plan.index_of(site), text.inst(site)),
        EventSite::Trap(site) => format!("{block}:{}  trap of {}", plan.index_of(site), text.inst(site)),
        EventSite::Edge(edge) => format!("{block} arm {}  to {}", plan.arm_of(edge), text.edge(edge)),
        EventSite::Ret(_) => format!("{block}  {}", text.terminator()),
        EventSite::Branch(_) => format!("{block}  {}", plan[label].terminator.name()),
    }
}

impl Measurement<'_> {
    /// The classes by weight, and the `most` heaviest sites with their code.
    pub fn report(&self, most: usize) -> Result<String> {
        let (encoding, classes) = (&self.encoding, self.classes()?);
        let total = sum(classes.iter().map(|&(.., weight)| weight))?;
        let share = |weight: u64| format!("{:5.1}%", 100.0 * weight as f64 / total as f64);
        let mut lines = vec![
            format!(
                "Policy {} asked for, {} used: {} bytes, weight {total}.",
                encoding.asked(),
                encoding.used(),
                encoding.code().len()
            ),
            "A weight is bytes times executions. It ranks structure, and is no measure of time.".into(),
        ];
        lines.extend(encoding.fallbacks().iter().map(ToString::to_string));
        lines.extend(
            self.joins
                .is_none()
                .then(|| "The plan is past the limits for proving joins, so there are no verdicts.".into()),
        );
        lines.push(format!("\n{:<24}{:>16}{:>8}{:>10}", "class", "weight", "share", "bytes"));
        lines.extend(
            classes.iter().map(|&(class, bytes, weight)| {
                format!("{class:<24}{weight:>16}  {}{bytes:>10}", share(weight))
            }),
        );

        let mut sites = BTreeMap::<EventSite, (u64, Vec<&Atom>)>::new();
        for atom in encoding.atoms() {
            if let weight @ 1.. = self.weight(atom)? {
                let (total, atoms) = sites.entry(atom.site).or_default();
                *total += weight;
                atoms.push(atom);
            }
        }
        let mut sites: Vec<_> = sites.into_iter().collect();
        sites.sort_by_key(|&(_, (weight, _))| Reverse(weight));
        for (site, (weight, atoms)) in sites.into_iter().take(most) {
            lines.push(format!("\n{}  {}", share(weight), described(encoding.plan, site)));
            for atom in atoms {
                lines.push(format!(
                    "        {}, {} bytes x {}",
                    atom.class,
                    atom.end - atom.start,
                    self.count(atom)?
                ));
                lines.extend(
                    encoding.disassemble(atom).into_iter().map(|(at, text)| format!("{at:>#16x}  {text}")),
                );
            }
        }
        Ok(lines.join("\n") + "\n")
    }
}
