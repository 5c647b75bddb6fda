//! Chains that the planner never makes, which the checker must refuse.

use super::{Chain, Sharing, Source};
use crate::plan::model::Word;
use crate::plan::moves::Move;
use crate::plan::{EdgeId, Encoding, Label, Plan, Policy};

const PLAN: &str = include_str!("../../../corpus/plan/ok/case-35-chains-that-a-test-corrupts.plan");
const J: Label = Label(3);
const K: Label = Label(8);

/// From `s` through `L` and the link `J` to the test `K`.
fn chain(sharing: &mut Sharing) -> &mut Chain {
    sharing.chains[EdgeId(0)].as_mut().unwrap()
}

#[track_caller]
fn assert_falls_back(rule: &str, corrupt: impl Fn(&mut Sharing)) {
    let plan = Plan::parse(PLAN).unwrap();
    assert_eq!(Encoding::new(&plan, Policy::V1_5, None).unwrap().used(), Policy::V1_5);
    let encoding = Encoding::with_joins(&plan, Policy::V1_5, None, &corrupt).unwrap();
    let [fallback] = encoding.fallbacks() else { panic!("{:?}", encoding.fallbacks()) };
    assert!(fallback.cause.message().starts_with(&format!("{rule}: ")), "{fallback}");
    assert_eq!((encoding.asked(), encoding.used()), (Policy::V1_5, Policy::V1_4));
    let lower = Encoding::new(&plan, Policy::V1_4, None).unwrap();
    assert_eq!((encoding.blob, encoding.copies), (lower.blob, lower.copies));
}

#[test]
fn a_repeated_move_is_an_overlap() {
    assert_falls_back("overlap", |sharing| chain(sharing).moves.extend_from_within(..1));
}

#[test]
fn wrong_moves_and_operands_are_a_bad_schedule() {
    let literal = Source::Word(Word::Literal(0));
    assert_falls_back("schedule", |sharing| _ = chain(sharing).moves.pop());
    assert_falls_back("schedule", |sharing| chain(sharing).moves.push(Move::Copy { to: 0, from: literal }));
    assert_falls_back("schedule", |sharing| chain(sharing).links[0].operands[0] = literal);
}

#[test]
fn a_block_with_two_owners_or_none_is_refused() {
    assert_falls_back("ownership", |sharing| sharing.bodies[J] = true);
    assert_falls_back("ownership", |sharing| sharing.bodies[Label(0)] = false);
    assert_falls_back("ownership", |sharing| sharing.absorbed[K] = false);
    assert_falls_back("ownership", |sharing| sharing.chains[EdgeId(1)] = None);
    assert_falls_back("ownership", |sharing| chain(sharing).ends_in_test = false);
    assert_falls_back("ownership", |sharing| chain(sharing).links.clear());
    assert_falls_back("ownership", |sharing| chain(sharing).links.extend_from_within(..));
}
