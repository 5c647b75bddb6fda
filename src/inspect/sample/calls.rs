//! Where a binary's code calls some of its functions. Rust's debug information does not list calls.

use addr2line::Context;
use foldhash::HashMap;
use object::{Architecture, Object, ObjectKind, ObjectSection, SectionKind};

use super::dwarf::Bytes;
use crate::{Result, elf};

/// A direct call or tail call, by linkage names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CallSite<'a> {
    pub callee: &'a [u8],
    /// The function whose source has the call.
    pub caller: &'a [u8],
    /// The line and the column.
    pub position: (u32, u32),
    /// The function whose code has it.
    pub host: &'a [u8],
}

/// The calls of `callees`, which are by address. They are sorted.
pub(super) fn find<'a>(
    elf: &object::File,
    dwarf: addr2line::gimli::Dwarf<Bytes<'a>>,
    callees: &HashMap<u64, &'a [u8]>,
) -> Result<Vec<CallSite<'a>>> {
    // In an object file the calls lead nowhere yet.
    if callees.is_empty() || elf.kind() == ObjectKind::Relocatable {
        return Ok(Vec::new());
    }
    let (context, mut sites) = (Context::from_dwarf(dwarf).map_err(elf::malformed_dwarf)?, Vec::new());
    let architecture = elf.architecture();
    for section in elf.sections().filter(|section| section.kind() == SectionKind::Text) {
        let code = section.data().map_err(elf::malformed)?;
        for (offset, bytes) in code.array_windows().enumerate() {
            let address = section.address().wrapping_add(offset as u64);
            if let Some(distance) = branch_distance(architecture, address, *bytes)
                && let Some(callee) = callees.get(&address.wrapping_add_signed(distance))
            {
                sites.extend(site(&context, address, callee).map_err(elf::malformed_dwarf)?);
            }
        }
    }
    sites.sort_unstable();
    sites.dedup();
    Ok(sites)
}

/// Bytes that only look like a branch next to never lead to the start of a function, so nothing is decoded.
fn branch_distance(architecture: Architecture, address: u64, bytes: [u8; 5]) -> Option<i64> {
    match (architecture, bytes) {
        (Architecture::X86_64 | Architecture::I386, [0xe8 | 0xe9, distance @ ..]) => {
            Some(5 + i64::from(i32::from_le_bytes(distance)))
        }
        (Architecture::Aarch64, [word @ .., _]) if address.is_multiple_of(4) && word[3] & 0x7c == 0x14 => {
            Some(i64::from(i32::from_le_bytes(word) << 6 >> 4))
        }
        _ => None,
    }
}

fn site<'a>(
    context: &Context<Bytes<'a>>,
    address: u64,
    callee: &'a [u8],
) -> addr2line::gimli::Result<Option<CallSite<'a>>> {
    let (mut frames, mut site) = (context.find_frames(address).skip_all_loads()?, None);
    while let Some(frame) = frames.next()? {
        let Some(host) = frame.function.map(|function| function.name.slice()) else { continue };
        let position = frame.location.map_or((0, 0), |at| (at.line.unwrap_or(0), at.column.unwrap_or(0)));
        site.get_or_insert(CallSite { callee, caller: host, position, host }).host = host;
    }
    Ok(site)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_and_jumps_lead_forward_and_back() {
        for (architecture, address, bytes, distance) in [
            (Architecture::X86_64, 1, [0xe8, 0x10, 0, 0, 0], Some(0x15)),
            (Architecture::X86_64, 1, [0xe9, 0xf0, 0xff, 0xff, 0xff], Some(-11)),
            (Architecture::X86_64, 1, [0xea, 0, 0, 0, 0], None),
            (Architecture::Aarch64, 4, [3, 0, 0, 0x94, 0], Some(12)),
            (Architecture::Aarch64, 4, [0xfe, 0xff, 0xff, 0x17, 0], Some(-8)),
            (Architecture::Aarch64, 4, [3, 0, 0, 0x54, 0], None),
            (Architecture::Aarch64, 5, [3, 0, 0, 0x94, 0], None),
        ] {
            assert_eq!(branch_distance(architecture, address, bytes), distance, "{bytes:x?}");
        }
    }
}
