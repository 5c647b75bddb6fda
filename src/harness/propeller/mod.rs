//! What the harness knows about Propeller: small programs that it can build, run, record and edit,
//! and the checkers that judge flows and layouts.

pub mod certificate;
mod encode;
mod flows;
mod module;
mod operations;
mod program;
mod properties;
mod recordings;
mod run;
mod seals;

pub use encode::Features;
pub(super) use module::{MODULE, observed_layout};
pub use program::{Block, Function, Program};
pub use recordings::{PerfFile, branch_stacks};
pub use run::{Run, Truth, counts_of};

use super::area::Area;

pub(super) const AREA: Area = Area {
    name: "propeller",
    extension: "txt",
    properties: properties::PROPERTIES,
    check_file: properties::clusters,
    perform: operations::perform,
    seals: seals::seals,
};
