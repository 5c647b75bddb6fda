//! The files that the commands for harness name.

use crate::support::Scratch;

pub fn prepare(_scratch: &Scratch) -> Option<()> {
    Some(())
}
