//! What no plan reaches at a fair cost.

use super::cfg::{BlockId, Cfg, Dominators, ENTRY};
use super::{check_size, check_stack};
use crate::Code;
use crate::plan::Plan;

#[test]
fn a_block_dominates_those_that_cannot_be_reached_without_it() {
    // Every graph of five blocks whose entry has one edge, and whose other blocks have two.
    for mut choices in 0..4u32.pow(8) {
        let mut edges = vec![vec![BlockId(1)]];
        edges.extend((0..4).map(|_| {
            let arms = vec![BlockId(1 + choices % 4), BlockId(1 + choices / 4 % 4)];
            choices /= 16;
            arms
        }));
        assert_dominators(&edges);
    }
    // Larger ones, whose paths get shortcuts.
    for step in 1..400u32 {
        let target = |block: u32, arm| BlockId(1 + (block * block * step + arm * (block + step)) % 401 % 23);
        assert_dominators(&Vec::from_iter((0..24).map(|block| vec![target(block, 0), target(block, 1)])));
    }
}

fn assert_dominators(edges: &[Vec<BlockId>]) {
    let cfg = Cfg::new(edges.len(), |block| edges[block.0 as usize].iter().copied());
    let dominators = Dominators::new(&cfg);
    for &avoided in &cfg.order {
        let (mut reached, mut pending) = (0u32, vec![ENTRY]);
        while let Some(block) = pending.pop() {
            if block != avoided && reached >> block.0 & 1 == 0 {
                reached |= 1 << block.0;
                pending.extend(&edges[block.0 as usize]);
            }
        }
        for &block in &cfg.order {
            assert_eq!(dominators.dominates(avoided, block), reached >> block.0 & 1 == 0, "{edges:?}");
        }
    }
}

#[test]
fn a_function_may_have_1_500_000_words() {
    // An edge is 1 word and its array 2, and a `set` is 4.
    let size = |sets: usize, last: &str| {
        let switches: String =
            (0..1953).map(|n| format!("s{n}: switch 0{}\n", ",t(m)".repeat(256))).collect();
        let sets = "set m, 0, 0; ".repeat(sets);
        let text = format!("fn f(m: [u8]) -> i64 {{ {switches} t(w: [u8]): {sets}{last}; u: ret 0 }}");
        check_size(&Plan::parse(text).unwrap()).map_err(|error| error.code())
    };
    let sets = (1_500_000 - 1953 * 256 * 3) / 4;
    assert_eq!((size(sets, "ret 0"), size(sets, "tail u")), (Ok(()), Err(Code::Limit)));
}

#[test]
fn frames_may_take_4_mib_less_a_page() {
    let room = (4 << 20) - 4096;
    let fits = |frames: &[(bool, usize)]| check_stack(frames).is_ok();
    assert!(fits(&[(false, room - 8), (false, 8)]) && !fits(&[(false, room - 8), (false, 9)]));
    assert!(fits(&[(true, 4190), (true, 8)]) && !fits(&[(true, 4191), (true, 8)]));
    assert!(fits(&[(true, 8), (false, room - 8000)]) && !fits(&[(true, 8), (false, room - 7999)]));
    assert!(fits(&[(false, 4190); 2000]) && !fits(&[(false, 4191); 2000]));
}
