//! Tests on made-up programs, whose true counts are known. They need no other tool.

mod checking;
mod commands;
mod edits;
mod generating;
mod inference;
mod layout;
mod matching;
mod page;
mod perf;
mod quality;

use profseal::harness::propeller::{Block, Features, Function, Program, Run};
use profseal::propeller::{Binary, Generator, Profile, Recording};
use sha2::{Digest, Sha256};

fn profile(run: &Run, binary: &Binary) -> Profile {
    let mut generator = Generator::new(binary).unwrap();
    generator.add(&Recording::read(run.to_callgrind().as_bytes()).unwrap(), b"app").unwrap();
    generator.finish().unwrap().profile
}

/// `lines`, with the hashes that their functions have in `old`.
fn with_hashes(old: &Program, lines: &str) -> Profile {
    let (file, mut profile) = (old.to_elf(Features::ALL), Profile::read(format!("v1\n{lines}")).unwrap());
    let binary = Binary::open(&file).unwrap();
    for lines in &mut profile.functions {
        let found = binary.functions().iter().filter(|it| it.names[0] == lines.name());
        lines.hashes = found.flat_map(|it| &it.record.blocks).map(|block| (block.id, block.hash)).collect();
    }
    profile
}

/// Each block is its instructions, a byte each, and its successors with their odds.
fn function(name: &str, blocks: &[(&str, &[(usize, u32)])]) -> Function {
    let block = |&(body, successors): &(&str, &[_])| Block {
        body: body.into(),
        callee: None,
        successors: successors.into(),
    };
    Function { name: name.into(), blocks: blocks.iter().map(block).collect() }
}

/// `main` has an `if` whose body calls `größe`.
fn small_program() -> Program {
    let mut main = function("main", &[("a1", &[(1, 1), (2, 1)]), ("B", &[(2, 1)]), ("3cC", &[])]);
    main.blocks[1].callee = Some(1);
    Program {
        functions: vec![main, function("größe", &[("Dd", &[(1, 1), (2, 0)]), ("5", &[]), ("ee", &[])])],
    }
}

/// Short enough for a snapshot.
fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..4])
}
