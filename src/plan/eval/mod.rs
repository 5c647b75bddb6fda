//! The one evaluator, which defines what a plan means and what it costs.

mod lower;
mod machine;
mod observer;
mod program;
mod slots;
mod stretch;

pub use observer::{Event, Observer};

use super::model::Plan;
use super::value::{Call, Outcome, Value};
use crate::limits::plan::{EVALUATION_STEPS, PROFILE_STEPS};
use crate::{Code, Diagnostic, Result};

/// A plan made ready to evaluate, any number of times.
pub struct Evaluator<'a> {
    plan: &'a Plan,
    program: program::Program,
}

impl<'a> Evaluator<'a> {
    /// Lowers `plan`, in time that is linear in its size.
    pub fn new(plan: &'a Plan) -> Self {
        Self { plan, program: lower::lower(plan) }
    }

    /// An ordinary run. `budget` may lower its ceiling of [`EVALUATION_STEPS`].
    pub fn run(&self, call: Call, budget: Option<u64>) -> Result<Outcome> {
        self.evaluate(call, within(EVALUATION_STEPS, budget)?, &mut ())
    }

    /// A run that `observer` watches. `budget` may lower its ceiling of [`PROFILE_STEPS`].
    pub fn observe(&self, call: Call, budget: Option<u64>, observer: &mut impl Observer) -> Result<Outcome> {
        self.evaluate(call, within(PROFILE_STEPS, budget)?, observer)
    }

    fn evaluate(&self, call: Call, budget: u64, observer: &mut impl Observer) -> Result<Outcome> {
        call.check(self.plan)?;
        let Call { function, mut arguments } = call;
        let (result, steps) = self.program.run(function, &mut arguments, budget, observer)?;
        let result = result.map(|word| Value::scalar(self.plan[function].returns, word));
        Ok(Outcome { result, arguments, steps: Some(steps) })
    }
}

fn within(ceiling: u64, budget: Option<u64>) -> Result<u64> {
    match budget.unwrap_or(ceiling) {
        budget if budget <= ceiling => Ok(budget),
        budget => Err(Diagnostic::new(
            Code::Usage,
            format!("a budget of {budget} steps is above the fixed ceiling of {ceiling}"),
        )),
    }
}
