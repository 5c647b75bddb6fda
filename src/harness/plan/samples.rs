//! What paired timings show.

use std::fmt;

/// How many pairs are measured. None is dropped.
pub const PAIRS: usize = 30;
const WIDEST_INTERVAL: f64 = 0.05;
/// In nanoseconds. A shorter call is mostly the reading of the clock, whose ticks also make false ties.
const SHORTEST_CALL: u64 = 1000;
const QUIET_VARIATION: f64 = 0.05;

/// Paired timings. It displays as a report.
#[derive(Clone, Debug)]
pub struct Samples {
    /// The nanoseconds of the fastest call in each pair: of the plan, and of the baseline.
    pub pairs: [[u64; 2]; PAIRS],
    /// The processor's name.
    pub cpu: String,
    /// The baseline's compiler and flags.
    pub compiler: String,
    /// The `policy` and `code` lines of what was timed.
    pub code: String,
}

fn sorted(mut values: [f64; PAIRS]) -> [f64; PAIRS] {
    values.sort_by(f64::total_cmp);
    values
}

fn median(sorted: &[f64; PAIRS]) -> f64 {
    f64::midpoint(sorted[PAIRS / 2 - 1], sorted[PAIRS / 2])
}

/// The sample standard deviation over the mean.
fn variation(values: &[f64; PAIRS]) -> f64 {
    let mean = values.iter().sum::<f64>() / PAIRS as f64;
    (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (PAIRS - 1) as f64).sqrt() / mean
}

impl Samples {
    fn ratios(&self) -> [f64; PAIRS] {
        sorted(self.pairs.map(|[plan, baseline]| plan as f64 / baseline as f64))
    }

    /// The median of the plan's time over the baseline's.
    pub fn ratio(&self) -> f64 {
        median(&self.ratios())
    }

    /// The 10th and the 21st smallest ratios.
    pub fn interval(&self) -> [f64; 2] {
        [9, 20].map(|rank| self.ratios()[rank])
    }

    /// Whether the interval is no wider than 5% of the ratio, and the calls are long enough to time.
    pub fn is_admitted(&self) -> bool {
        let [low, high] = self.interval();
        high - low <= WIDEST_INTERVAL * self.ratio()
            && self.pairs.as_flattened().iter().all(|&time| time >= SHORTEST_CALL)
    }
}

impl fmt::Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cpu {}\ncompiler {}\n{}", self.cpu, self.compiler, self.code)?;
        for (number, [plan, baseline]) in self.pairs.iter().enumerate() {
            writeln!(f, "pair {number} plan {plan} ns baseline {baseline} ns")?;
        }
        let sides = [0, 1].map(|side| sorted(self.pairs.map(|pair| pair[side] as f64)));
        for (name, times) in ["plan", "baseline"].into_iter().zip(&sides) {
            writeln!(
                f,
                "{name} minimum {} ns median {:.0} ns cv {:.1}%",
                times[0],
                median(times),
                100.0 * variation(times)
            )?;
        }
        let ([low, high], verdict) =
            (self.interval(), if self.is_admitted() { "admitted" } else { "not-admitted" });
        let quiet = if sides.iter().all(|times| variation(times) <= QUIET_VARIATION) { " quiet" } else { "" };
        writeln!(f, "ratio {:.3} interval {low:.3} {high:.3} {verdict}{quiet}", self.ratio())
    }
}
