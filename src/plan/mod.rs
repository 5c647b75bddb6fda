//! Target plans: a small language, its evaluator, an x86-64 encoder, and sealed profiles that weigh the code.
//!
//! ```
//! use profseal::plan::{Call, Evaluator, Measurement, Plan, Policy, Value};
//!
//! let plan = Plan::parse(
//!     "fn sum(xs: [i64]) -> i64 {
//!      start: tail loop(0, 0)
//!      loop(i: i64, total: i64): n = len xs; c = lt i, n; br c, body(i, total), done(total)
//!      body(i: i64, total: i64): x = get xs, i; total = add total, x; i = add i, 1; tail loop(i, total)
//!      done(total: i64): ret total
//!      }",
//! )?;
//! let call = Call::parse(&plan, None, &["iota:100:1:1"])?;
//! assert_eq!(Evaluator::new(&plan).run(call.clone(), None)?.result, Ok(Value::I64(5050)));
//!
//! let profile = Measurement::new(&plan, call.clone(), Policy::V1_5, None)?.profile()?;
//! profile.replay(&plan, call)?;
//! # Ok::<(), profseal::Diagnostic>(())
//! ```
//!
//! The stages are syntax, verifier, evaluator, counts, joins, encoder and profile. None imports a later one.

mod argument;
mod counts;
pub(crate) mod dense;
mod encode;
mod eval;
pub(crate) mod format;
mod hash;
mod joins;
pub(crate) mod model;
pub(crate) mod moves;
mod native;
pub(crate) mod object;
pub(crate) mod op;
pub(crate) mod profile;
pub(crate) mod syntax;
mod value;
mod verify;

pub use counts::Guide;
pub use encode::{Atom, Class, Encoding, EventSite, Fallback, Policy};
pub use eval::{Evaluator, Event, Observer};
pub use joins::{Join, Reason, Refusal, Verdict};
pub use model::{EdgeId, FunctionId, Label, Plan, Site};
pub use op::{TrapKind, Type};
pub use profile::{Measurement, Profile};
pub use syntax::tidy;
pub use value::{Call, Outcome, Trap, Value};
