//! The ways in which a profile gets simpler: by function, call site, line and count.

use super::model::{Body, Model};
use crate::harness::shrink::{Shrink, Sites};

impl Shrink for Model {
    const PASSES: usize = 7;

    fn reduce(&mut self, pass: usize, sites: &mut Sites) {
        match pass {
            0 => sites.remove_but_one(&mut self.functions),
            1 => self.for_each_body(&mut |body| sites.remove(&mut body.inlinees)),
            2 => self.for_each_body(&mut |body| hoist(body, sites)),
            3 => self.for_each_body(&mut |body| {
                sites.remove(&mut body.vtables);
                // A vtable's line stays while it does, since llvm-profdata prints none without one.
                let has_vtable = |line: u32, discriminator| {
                    body.vtables
                        .iter()
                        .any(|vtable| (vtable.site.line, vtable.site.discriminator) == (line, discriminator))
                };
                body.lines.retain(|line| has_vtable(line.line, line.discriminator) || !sites.take());
            }),
            4 => self.for_each_body(&mut |body| {
                body.lines.iter_mut().for_each(|line| sites.remove(&mut line.calls))
            }),
            5 => self.simplify_whole(sites),
            _ => self.simplify_counts(sites),
        }
    }
}

/// Puts an only inlinee's samples in place of its parent's, which takes a level out of the nesting.
fn hoist(body: &mut Body, sites: &mut Sites) {
    if body.inlinees.len() == 1
        && sites.take()
        && let Some(inlinee) = body.inlinees.pop()
    {
        *body = Body { checksum: body.checksum, attributes: body.attributes, ..inlinee.body };
    }
}

impl Model {
    fn simplify_whole(&mut self, sites: &mut Sites) {
        self.symbols.retain(|_| !sites.take());
        for function in &mut self.functions {
            let leaf = function.context.pop();
            sites.remove(&mut function.context);
            function.context.extend(leaf);
        }
        for flag in ["fs", "partial", "probe"] {
            if self.has(flag) && sites.take() {
                self.flags.remove(flag);
            }
        }
        let (has_checksums, mut has_attributes) = (self.has("probe"), false);
        self.for_each_body(&mut |body| has_attributes |= body.attributes != 0);
        let drops_attributes = has_attributes && sites.take();
        if drops_attributes {
            self.flags.remove("pre-inlined");
        }
        self.for_each_body(&mut |body| {
            body.checksum = if has_checksums { body.checksum } else { 0 };
            body.attributes = if drops_attributes { 0 } else { body.attributes };
        });
    }

    fn simplify_counts(&mut self, sites: &mut Sites) {
        let mut simplify = |count: &mut u64| {
            if *count > 1 && sites.take() {
                *count = 1;
            }
        };
        self.functions.iter_mut().for_each(|function| simplify(&mut function.head));
        self.for_each_body(&mut |body| {
            simplify(&mut body.total);
            for line in &mut body.lines {
                simplify(&mut line.count);
                line.calls.iter_mut().for_each(|call| simplify(&mut call.count));
            }
            body.vtables.iter_mut().for_each(|vtable| simplify(&mut vtable.count));
        });
    }
}
