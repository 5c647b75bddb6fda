//! The files that the commands for plan name.

use crate::support::Scratch;

pub fn prepare(_scratch: &Scratch) -> Option<()> {
    Some(())
}
