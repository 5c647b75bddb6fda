//! Finds the parameters that no edge needs to pass.

use crate::plan::dense::Dense;
use crate::plan::model::{Home, Label, Plan, Word, words};

/// For each parameter word of a block that only one edge reaches, what it always equals, if anything: a literal, a
/// parameter of the function, or an earlier word of the block. For other blocks it is empty.
pub(super) type Equals = Dense<Label, Vec<Option<Word>>>;

pub(super) fn equals(plan: &Plan) -> Equals {
    let (mut ingresses, mut equals) = (plan.blocks.with(0u32), plan.blocks.with(Vec::new()));
    plan.edges.values().for_each(|edge| ingresses[edge.target] += 1);
    for edge in plan.edges.values().filter(|edge| ingresses[edge.target] == 1) {
        let (homes, mut first_taker) = (&plan[edge.target].homes, [None::<Home>; 256]);
        let equal = |(word, home)| match word {
            Word::Home(from) if from >= homes.start => {
                let first = *first_taker[usize::from(from)].get_or_insert(home);
                (first != home).then_some(Word::Home(first))
            }
            fixed => Some(fixed),
        };
        equals[edge.target] = words(&edge.args).zip(homes.clone()).map(equal).collect();
    }
    equals
}
