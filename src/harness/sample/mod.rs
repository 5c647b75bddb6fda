//! What the harness knows about sample profiles: a naive model of them, and ways to make, damage,
//! compare and seal them.

mod damage;
mod generate;
mod layout;
mod model;
mod naive;
mod operations;
mod properties;
mod recipe;
mod reduce;
mod seals;

pub use generate::{Flavour, generate};
pub use layout::Layout;
pub use model::{Body, Call, Frame, Function, Inlinee, Line, Model, Text, Vtable};
pub use operations::{Settings, merge_inputs, perform};
pub use recipe::{Encoded, Recipe};

pub(super) use properties::PROPERTIES;
pub(super) use seals::seals;
