//! Programs of several kinds, and edits that remember which block is which.

use fastrand::Rng;
use profseal::harness::propeller::{Block, Function, Program};

#[derive(Clone)]
pub struct Version {
    pub program: Program,
    /// By function and block, a number that the block keeps through every edit.
    pub tags: Vec<Vec<u64>>,
    rng: Rng,
}

pub type Edit = fn(&mut Version, usize, usize);

impl Version {
    fn new(program: Program, mut rng: Rng) -> Self {
        let tags =
            program.functions.iter().map(|it| it.blocks.iter().map(|_| rng.u64(..)).collect()).collect();
        Self { program, tags, rng }
    }

    pub fn usual(seed: u64) -> Self {
        Self::new(Program::generate(seed, 5, 60), Rng::with_seed(seed))
    }

    /// Three sequences of opcodes make all blocks.
    pub fn repetitive(seed: u64) -> Self {
        let mut version = Self::usual(seed);
        for block in version.program.functions.iter_mut().flat_map(|function| &mut function.blocks) {
            block.body = vec![block.body[0] % 4; 1 + block.body.len() % 3];
        }
        version
    }

    /// Each handler has a test, a slow path and its own copy of the dispatch.
    pub fn interpreter(seed: u64) -> Self {
        const HANDLERS: usize = 16;
        let mut rng = Rng::with_seed(seed);
        let handlers = (0..HANDLERS).map(|handler| (1 + 3 * handler, rng.u32(..12).pow(2)));
        let dispatch: Vec<_> = handlers.chain([(1 + 3 * HANDLERS, 1)]).collect();
        let block = |body: &[u8], successors| Block { body: body.into(), callee: None, successors };
        let mut blocks = vec![block(b"start", dispatch.clone())];
        for test in (1..3 * HANDLERS).step_by(3) {
            let odds = rng.u32(..10);
            blocks.push(block(&[7, rng.u8(..)], vec![(test + 1, odds), (test + 2, 9 - odds)]));
            blocks.push(block(&[rng.u8(..), 99], vec![(test + 2, 1)]));
            blocks.push(block(b"Next", dispatch.clone()));
        }
        blocks.push(block(b"end", Vec::new()));
        Self::new(Program { functions: vec![Function { name: "main".into(), blocks }] }, rng)
    }

    /// Makes each of `edits` at about one block in eight.
    pub fn edited(&self, edits: &[Edit]) -> Self {
        let mut next = self.clone();
        for (edit, function) in edits.iter().flat_map(|edit| (0..self.tags.len()).map(move |it| (edit, it))) {
            for _ in 0..self.tags[function].len().div_ceil(8) {
                let place = next.rng.usize(..next.tags[function].len());
                edit(&mut next, function, place);
            }
        }
        next
    }

    fn blocks(&mut self, function: usize) -> &mut Vec<Block> {
        &mut self.program.functions[function].blocks
    }

    fn body(&mut self) -> Vec<u8> {
        (0..self.rng.u32(1..6)).map(|_| self.rng.u8(..)).collect()
    }

    /// Puts `new` after `place`. Its successors are already numbered as they will be.
    fn insert(&mut self, function: usize, place: usize, new: Vec<Block>) {
        let edges = self.blocks(function).iter_mut().flat_map(|block| &mut block.successors);
        edges.filter(|edge| edge.0 > place).for_each(|edge| edge.0 += new.len());
        self.tags[function].splice(place + 1..place + 1, new.iter().map(|_| self.rng.u64(..)));
        self.blocks(function).splice(place + 1..place + 1, new);
    }

    /// Has `place` go on to `new`, whose blocks count from 0, and those without successors on to where it went.
    fn splice(&mut self, function: usize, place: usize, mut new: Vec<Block>) {
        new.iter_mut().flat_map(|block| &mut block.successors).for_each(|edge| edge.0 += place + 1);
        let last = place + new.len();
        self.insert(function, place, new);
        let blocks = self.blocks(function);
        blocks[last].successors = std::mem::replace(&mut blocks[place].successors, vec![(place + 1, 1)]);
    }

    fn new_block(&mut self, successors: &[(usize, u32)]) -> Block {
        Block { body: self.body(), callee: None, successors: successors.into() }
    }

    pub fn change_operands(&mut self, function: usize, place: usize) {
        self.blocks(function)[place..].iter_mut().take(6).for_each(|block| block.body[0] ^= 9);
    }

    pub fn rewrite(&mut self, function: usize, place: usize) {
        self.blocks(function)[place].body = self.body();
    }

    pub fn swap_arms(&mut self, function: usize, place: usize) {
        self.blocks(function)[place].successors.reverse();
        self.blocks(function)[place].body.push(0);
    }

    /// Its body never runs.
    pub fn add_if(&mut self, function: usize, place: usize) {
        let new = vec![self.new_block(&[(1, 0), (2, 1)]), self.new_block(&[(2, 1)]), self.new_block(&[])];
        self.splice(function, place, new);
    }

    pub fn add_loop(&mut self, function: usize, place: usize) {
        let new = vec![self.new_block(&[(0, 1), (1, 1)]), self.new_block(&[])];
        self.splice(function, place, new);
    }

    /// The next block gets a copy of its own for this one to go to, as in tail duplication.
    pub fn duplicate(&mut self, function: usize, place: usize) {
        let Some(mut copy) = self.blocks(function).get(place + 1).cloned() else { return };
        copy.successors.iter_mut().for_each(|edge| edge.0 += usize::from(edge.0 > place));
        if !copy.successors.is_empty() {
            self.insert(function, place, vec![copy]);
            let edges = &mut self.blocks(function)[place].successors;
            edges.iter_mut().filter(|edge| edge.0 == place + 2).for_each(|edge| edge.0 -= 1);
        }
    }

    /// Every call of the last function.
    pub fn inline(&mut self, function: usize, _: usize) {
        let last = self.tags.len() - 1;
        while let Some(place) = self.blocks(function).iter().position(|block| block.callee == Some(last)) {
            self.blocks(function)[place].callee = None;
            let callee = self.blocks(last).clone();
            self.splice(function, place, callee);
        }
    }

    pub fn rename(&mut self, function: usize, _: usize) {
        self.program.functions[function].name = format!("other{:x}", self.rng.u32(..));
    }
}
