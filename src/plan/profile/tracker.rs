//! Counts which copy of a branch took each arm.

use crate::Result;
use crate::plan::counts::bump;
use crate::plan::dense::Dense;
use crate::plan::eval::{Event, Observer};
use crate::plan::model::{EdgeId, Label};

/// For the chains that end in a test.
pub(super) struct ChainArms<'a> {
    tests: &'a Dense<EdgeId, Option<Label>>,
    /// The edge that started the chain in progress, and its test.
    open: Option<(EdgeId, Label)>,
    pub counts: Dense<EdgeId, [u64; 2]>,
}

impl<'a> ChainArms<'a> {
    pub fn new(tests: &'a Dense<EdgeId, Option<Label>>) -> Self {
        Self { tests, open: None, counts: tests.with([0; 2]) }
    }
}

impl Observer for ChainArms<'_> {
    #[inline(always)]
    fn observe(&mut self, event: Event) -> Result<()> {
        let Event::Edge { label, arm, edge, .. } = event else { return Ok(()) };
        if let Some((start, _)) = self.open.take_if(|(_, test)| *test == label) {
            bump(self.counts[start].get_mut(usize::from(arm)))?;
        }
        if let Some(&Some(test)) = self.tests.get(edge) {
            self.open = Some((edge, test));
        }
        Ok(())
    }
}
