//! The files that the commands for sample name.

use crate::support::Scratch;

pub fn prepare(_scratch: &Scratch) -> Option<()> {
    Some(())
}
