//! Every bound on input. Past one, the answer is a quick refusal with [`Code::Limit`](crate::Code::Limit).

pub mod plan;
pub mod propeller;
mod sample;

pub use sample::*;
