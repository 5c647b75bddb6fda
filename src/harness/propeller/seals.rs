//! The writer's bytes, and what the layout and the matcher make of fixed programs.

use super::case::profile_of;
use super::encode::Features;
use super::program::Program;
use crate::Result;
use crate::harness::gate::Seal;
use crate::harness::render::render;
use crate::harness::tree::Files;
use crate::propeller::{Binary, Compiler, Matcher, Profile};

const EVERY_LINE: &str = "seals/inputs/propeller/every-line.txt";

pub(super) fn seals(conformance: &Files) -> Result<Vec<Seal>> {
    let seal = |name: &str, bytes: &[u8], is_frozen| Seal {
        id: format!("propeller/{name}"),
        content: render(bytes),
        is_frozen,
    };
    let every_line = Profile::read(conformance.get(EVERY_LINE).unwrap_or_default())
        .map_err(|error| error.in_file(EVERY_LINE))?;

    let program = Program::generate(4, 6, 30);
    let (old_file, new_file) = (program.to_elf(Features::ALL), program.edited(4, 24).to_elf(Features::ALL));
    let (old, new) = (Binary::open(&old_file)?, Binary::open(&new_file)?);
    let fresh = profile_of(&old, program.run(4, 20_000).to_callgrind().as_bytes())?;
    let matched = |old_binary| {
        let matched = Matcher { binary: &new, old_binary, old_order: None }.run(&fresh)?;
        Ok::<_, crate::Diagnostic>(
            [
                matched.profile.to_bytes(Compiler::Clang22),
                matched.order.to_bytes(),
                matched.report.to_string().into(),
            ]
            .concat(),
        )
    };
    Ok(vec![
        seal("write/clang-22", &every_line.to_bytes(Compiler::Clang22), true),
        seal("write/later", &every_line.to_bytes(Compiler::Later), true),
        seal("generate", &fresh.to_bytes(Compiler::Clang22), false),
        seal("match/by-hashes", &matched(None)?, false),
        seal("match/by-code", &matched(Some(&old))?, false),
    ])
}
