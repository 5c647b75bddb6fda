//! The library's speed on target plans.

fn main() {}
