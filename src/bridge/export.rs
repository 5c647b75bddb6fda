//! A plan's profile in the formats that LLVM reads.

use super::counted_functions;
use crate::flow::{self, Counts, Graph};
use crate::plan::dense::Id;
use crate::plan::{Label, Plan, Profile};
use crate::sample::{Builder, Location, Traits};
use crate::{Result, propeller, sample};

/// About how many bytes an instruction has, for the layout.
const INSTRUCTION_BYTES: usize = 4;

/// A cluster profile with counts and block hashes. The blocks that ran are one cluster, in ext-TSP order.
pub fn clusters(plan: &Plan, profile: &Profile) -> Result<propeller::Profile> {
    profile.guide(plan)?;
    let mut functions = Vec::new();
    for (entry, mut function) in counted_functions(profile) {
        let ran = &function.counts;
        let node = |id| ran.partition_point(|block| block.id < id);
        let edges = || {
            ran.iter()
                .enumerate()
                .flat_map(|(source, block)| block.edges.iter().map(move |edge| (source, edge)))
        };
        let graph = Graph::new(
            ran.len(),
            edges().map(|(source, edge)| (source, node(edge.0).min(ran.len() - 1))).collect(),
        );
        let counts = Counts {
            blocks: ran.iter().map(|block| block.count).collect(),
            edges: edges().map(|(_, edge)| edge.1).collect(),
        };
        let blocks = || ran.iter().map(|block| &plan[Label::new(entry as usize + block.id.base as usize)]);
        let sizes: Vec<_> =
            blocks().map(|block| (INSTRUCTION_BYTES * (block.sites.len() + 1)) as u32).collect();
        let is_indirect: Vec<bool> = blocks().map(|block| block.edges.len() > 2).collect();
        let order =
            flow::Code { graph: &graph, counts: &counts, sizes: &sizes, is_indirect: &is_indirect }.lay_out();
        function.clusters = vec![order.into_iter().map(|node| ran[node].id).collect()];
        functions.push(function);
    }
    Ok(propeller::Profile { comments: Vec::new(), functions })
}

/// A sample profile with the count of each instruction and terminator, at its line in the plan's canonical text.
/// An offset has 16 bits, so any higher ones go to the discriminator.
pub fn samples(plan: &Plan, profile: &Profile) -> Result<sample::Profile> {
    let (guide, mut builder) = (profile.guide(plan)?, Builder::new(Traits::default()));
    for function in plan.functions.values().filter(|function| guide.blocks[function.entry()] > 0) {
        let (mut lines, mut offset) = (Vec::new(), 0u32);
        for label in function.blocks.iter() {
            let record = profile.blocks.get(&label.0.into());
            let callees = plan.insts[plan[label].sites].iter().map(|inst| inst.callee).chain([None]);
            offset += 1;
            for (callee, index) in callees.zip(0..) {
                offset += 1;
                let location = Location::new(offset & 0xffff, offset >> 16);
                lines.push((location, record.map_or(0, |block| block.reaching(index)), callee));
            }
        }
        let total = lines.iter().fold(0, |total: u64, line| total.saturating_add(line.1));
        builder.function(&*function.name, total, guide.blocks[function.entry()], |body| {
            for &(location, count, callee) in &lines {
                body.line(location, count);
                callee
                    .into_iter()
                    .filter(|_| count > 0)
                    .for_each(|callee| _ = body.call(location, &*plan[callee].name, count));
            }
        });
    }
    builder.finish()
}
