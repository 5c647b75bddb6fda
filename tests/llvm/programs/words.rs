//! A program that spends its time in many instances of the same generic functions.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

#[inline(never)]
fn most_common<T: Hash + Ord + Clone>(items: &[T]) -> Vec<(usize, T)> {
    let mut counts = HashMap::new();
    items.iter().for_each(|item| *counts.entry(item.clone()).or_insert(0) += 1);
    let mut ranked: Vec<_> = counts.into_iter().map(|(item, count)| (count, item)).collect();
    ranked.sort();
    ranked
}

fn main() {
    let numbers: Vec<u64> = (0..300_000 * std::env::args().len() as u64).map(|n| n * n % 10_007).collect();
    let words: Vec<String> = numbers.iter().map(|number| format!("w{number:x}")).collect();
    let lengths: Vec<u8> = words.iter().filter(|word| word.contains('a')).map(|word| word.len() as u8).collect();
    let index: BTreeMap<&str, u64> = words.iter().map(String::as_str).zip(numbers.iter().copied()).collect();
    let tops = (most_common(&numbers).pop(), most_common(&words).pop(), most_common(&lengths).pop());
    println!("{tops:?} {}", index.values().sum::<u64>());
}
