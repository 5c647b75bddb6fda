//! What the harness knows about target plans: a generator, naive models, laws, kernels and seals.

mod dice;
pub mod drift;
mod fingerprint;
mod generate;
mod idioms;
pub mod kernels;
pub mod laws;
mod naive;
mod naive_joins;
mod operations;
mod properties;
mod reduce;
mod sampler;
mod samples;
mod seals;
mod statements;

pub use fingerprint::fingerprint;
pub use generate::Case;
pub(super) use reduce::Reducible;
pub use sampler::Sampler;
pub use samples::{PAIRS, Samples};

use super::area::Area;

pub(super) const AREA: Area = Area {
    name: "plan",
    extension: "plan",
    properties: properties::PROPERTIES,
    check_file: properties::any_file,
    perform: operations::perform,
    seals: seals::seals,
};
