//! Instances with the same machine code, of which the compiler keeps one, and some that only their calls tell apart.

use std::cmp::Reverse;
use std::fmt::{Debug, Formatter, Result};
use std::hint::black_box;

#[inline(never)]
fn distinct<T: Ord + Copy>(items: &[T]) -> Vec<T> {
    let mut sorted = Vec::new();
    items.iter().for_each(|&item| sorted.push(item));
    sorted.sort_unstable();
    sorted.dedup();
    sorted
}

#[inline(never)]
fn opaque<const N: usize>() -> usize {
    black_box(N)
}

struct Unnamed<T>(T);

impl<T> Debug for Unnamed<T> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str("unnamed")
    }
}

fn main() {
    black_box::<[&dyn Debug; 3]>([&Unnamed(1u8), &Unnamed(1f64), &Unnamed("one")]);
    let count = opaque::<1000>();
    let wide: Vec<u64> = (0..count as u64).map(|n| n * 7 % 13).collect();
    let sizes: Vec<usize> = (0..count).map(|n| n * 5 % 11).collect();
    black_box(distinct(&wide));
    black_box(distinct(&sizes));
    let (mut plain, mut reversed) = (Vec::new(), Vec::new());
    for n in 0..opaque::<99>() as u16 {
        plain.push(n);
        reversed.push(Reverse(n));
    }
    black_box((plain, reversed));
}
