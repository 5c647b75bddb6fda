//! A made-up program, and edits to it.

use std::fmt;

use fastrand::Rng;

/// Functions that call only later ones, so that a run ends.
#[derive(Clone, PartialEq)]
pub struct Program {
    /// The first is `main`.
    pub functions: Vec<Function>,
}

/// A function of a [`Program`].
#[derive(Clone, PartialEq)]
pub struct Function {
    /// Its symbol.
    pub name: String,
    /// The first is the entry. Each but the last has a later one among its successors.
    pub blocks: Vec<Block>,
}

/// A block of a [`Function`].
#[derive(Clone, PartialEq)]
pub struct Block {
    /// A byte an instruction, of which the upper bits are its opcode and the lower its operand.
    pub body: Vec<u8>,
    /// The function that it calls after its body.
    pub callee: Option<usize>,
    /// Distinct blocks, each with its odds. Three or more make a jump table, and none a return.
    pub successors: Vec<(usize, u32)>,
}

/// `usize` draws differently on 32-bit machines.
pub(super) fn below(rng: &mut Rng, end: usize) -> usize {
    rng.u32(..end as u32) as usize
}

fn body(rng: &mut Rng) -> Vec<u8> {
    (0..rng.u32(1..5)).map(|_| rng.u8(..)).collect()
}

fn odds(rng: &mut Rng) -> u32 {
    [0, 1, 1, 5, 20, 100][below(rng, 6)]
}

impl Program {
    /// The same for the same arguments. Functions have from 1 to `most_blocks` blocks.
    pub fn generate(seed: u64, functions: usize, most_blocks: usize) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let function = |index: usize| {
            let blocks = 1 + below(rng, most_blocks);
            let block = |block| Block {
                body: body(rng),
                callee: Some(index + 1 + below(rng, 3))
                    .filter(|&callee| callee < functions && rng.u8(..) < 60),
                successors: successors(rng, block, blocks),
            };
            let name = if index == 0 { "main".into() } else { format!("f{index}") };
            Function { name, blocks: (0..blocks).map(block).collect() }
        };
        Self { functions: (0..functions).map(function).collect() }
    }

    /// Changes it as a few commits might: code is altered, branches are added, functions are renamed.
    pub fn edited(&self, seed: u64, edits: usize) -> Self {
        let (rng, mut edited) = (&mut Rng::with_seed(seed), self.clone());
        for _ in 0..edits {
            let function = &mut edited.functions[below(rng, self.functions.len())];
            let place = below(rng, function.blocks.len());
            match rng.u32(..8) {
                0 if function.name != "main" => function.name += [".llvm.7", "_v2"][below(rng, 2)],
                1 | 2 => function.blocks[place].body = body(rng),
                3 => function.blocks[place].body.push(rng.u8(..)),
                4 => function.blocks[place].successors.reverse(),
                5 => function.split(place, rng),
                _ => {
                    // A new check, whose failure is seldom.
                    function.split(place, rng);
                    let last = function.blocks.len() - 1;
                    function.blocks[place]
                        .successors
                        .extend((last > place + 1).then(|| (last, rng.u32(..2))));
                }
            }
        }
        edited
    }
}

/// Mostly near and forward, as in real code. The next block is always one, so that all can be reached.
fn successors(rng: &mut Rng, block: usize, blocks: usize) -> Vec<(usize, u32)> {
    let mut successors = Vec::from_iter((block + 1 < blocks).then(|| (block + 1, odds(rng).max(1))));
    for _ in 0..[0, 0, 1, 1, 1, 1, 1, 4][below(rng, 8)] * successors.len() {
        let target =
            if rng.u8(..) < 50 { block.saturating_sub(below(rng, 6)) } else { block + 2 + below(rng, 8) };
        if (1..blocks).contains(&target) && successors.iter().all(|other| other.0 != target) {
            let most = if target > block { u32::MAX } else { 4 * successors[0].1 };
            successors.push((target, odds(rng).min(most)));
        }
    }
    successors
}

impl Function {
    /// Puts a new block between `place` and its successors.
    fn split(&mut self, place: usize, rng: &mut Rng) {
        let all = self.blocks.iter_mut().flat_map(|block| &mut block.successors);
        all.for_each(|(target, _)| *target += usize::from(*target > place));
        let successors = std::mem::replace(&mut self.blocks[place].successors, vec![(place + 1, 100)]);
        self.blocks.insert(place + 1, Block { body: body(rng), callee: None, successors });
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for function in &self.functions {
            writeln!(f, "{}:", function.name)?;
            for (id, Block { body, callee, successors }) in function.blocks.iter().enumerate() {
                writeln!(f, "  {id}: {} calls {callee:?}, then {successors:?}", hex::encode(body))?;
            }
        }
        Ok(())
    }
}
