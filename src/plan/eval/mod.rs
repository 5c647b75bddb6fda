//! The one evaluator, which defines what a plan means and what it costs.

mod lower;
mod machine;
mod observer;
mod params;
mod program;
mod slots;
mod stretch;

pub use observer::{Event, Observer};

use self::program::PassageId;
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

    /// How many steps and moves the plan was lowered to.
    #[cfg(feature = "harness")]
    pub(crate) fn size(&self) -> usize {
        self.program.steps.len() + self.program.moves.len()
    }

    /// An ordinary run. `budget` may lower its ceiling of [`EVALUATION_STEPS`].
    pub fn run(&self, call: Call, budget: Option<u64>) -> Result<Outcome> {
        self.evaluate(call, within(EVALUATION_STEPS, budget)?, &mut ())
    }

    /// A run that `observer` watches. `budget` may lower its ceiling of [`PROFILE_STEPS`].
    pub fn observe(&self, call: Call, budget: Option<u64>, observer: &mut impl Observer) -> Result<Outcome> {
        self.evaluate(call, within(PROFILE_STEPS, budget)?, observer)
    }

    /// Tells `take` how often each event of a run happens, in no order. It counts passages, which is quicker.
    pub(crate) fn tally(
        &self,
        call: Call,
        budget: Option<u64>,
        take: impl FnMut(Event, u64) -> Result<()>,
    ) -> Result<()> {
        struct Times<F>(u64, F);
        impl<F: FnMut(Event, u64) -> Result<()>> Observer for Times<F> {
            fn observe(&mut self, event: Event) -> Result<()> {
                self.1(event, self.0)
            }
        }
        let (mut runs, mut times) = (self.program.passages.with(0), Times(1, take));
        // Each costs a step, so no count can overflow.
        let count = |passage, _: &mut _| {
            runs[passage] += 1;
            Ok(())
        };
        self.evaluate_by(call, within(PROFILE_STEPS, budget)?, &mut times, count)?;
        for (passage, &count) in runs.iter().filter(|&(_, &count)| count > 0) {
            times.0 = count;
            self.program.tell(passage, &mut times)?;
        }
        Ok(())
    }

    fn evaluate(&self, call: Call, budget: u64, observer: &mut impl Observer) -> Result<Outcome> {
        self.evaluate_by(
            call,
            budget,
            observer,
            #[inline(always)]
            |passage, observer| self.program.tell(passage, observer),
        )
    }

    fn evaluate_by<O: Observer>(
        &self,
        call: Call,
        budget: u64,
        observer: &mut O,
        pass: impl FnMut(PassageId, &mut O) -> Result<()>,
    ) -> Result<Outcome> {
        call.check(self.plan)?;
        let Call { function, mut arguments } = call;
        let (result, steps) = self.program.run(function, &mut arguments, budget, observer, pass)?;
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
