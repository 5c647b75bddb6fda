//! Times a plan's code beside a baseline in C, in a program of their own.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::samples::{PAIRS, Samples};
use crate::harness::process::{self, Ending};
use crate::harness::tree::save;
use crate::plan::object::{c_parameters, c_type};
use crate::plan::{Call, Encoding, Outcome, Type, Value};
use crate::{Code, Diagnostic, Result};

const WARM_UP_PAIRS: usize = 5;
const CALLS: usize = 5;

/// How to build and run the baseline.
pub struct Sampler {
    /// The compiler.
    pub clang: PathBuf,
    /// A C file that defines `c_NAME`, with the parameters of the header's `plan_NAME`.
    pub baseline: PathBuf,
    /// They follow `-O2 -ffp-contract=off` for the baseline.
    pub flags: Vec<String>,
    /// How long each program may take.
    pub timeout: Duration,
}

impl Sampler {
    /// Each call of either side must give `expected`, the evaluator's outcome.
    pub fn sample(&self, encoding: &Encoding, call: &Call, expected: &Outcome) -> Result<Samples> {
        call.check(encoding.plan)?;
        let Ok(result) = &expected.result else {
            return Err(Diagnostic::new(
                Code::BadArgument,
                "the run traps, and only one that returns can be timed",
            ));
        };
        if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
            return Err(Diagnostic::new(Code::UnsupportedHost, "timing needs Linux on x86-64"));
        }
        let folder = tempfile::tempdir()?;
        let (path, mut arrays) = (|name: &str| folder.path().join(name), Vec::new());
        for (before, after) in
            call.arguments.iter().zip(&expected.arguments).filter(|(it, _)| it.ty().is_array())
        {
            [before, before, after]
                .iter()
                .for_each(|array| array.each_piece(|piece| arrays.extend_from_slice(piece)));
        }
        save(&path("arrays"), arrays)?;
        save(&path("plan.o"), encoding.object()?)?;
        save(&path("driver.c"), include_str!("driver.c"))?;
        let prototype =
            format!("#include <stdbool.h>\n#include <stdint.h>\n{};\n", prototype(encoding, call));
        save(&path("baseline.h"), prototype)?;
        save(&path("workload.h"), workload(encoding, call, expected, result))?;

        let clang = || Command::new(&self.clang);
        let flags = ["-O2", "-ffp-contract=off"].into_iter().chain(self.flags.iter().map(String::as_str));
        let mut compile = clang();
        // With the prototype in sight, a baseline with other parameters does not compile.
        compile.args(flags.clone()).arg("-include").arg(path("baseline.h")).arg("-o").arg(path("baseline.o"));
        self.run(compile.args(["-c", "-x", "c"]).arg(std::path::absolute(&self.baseline)?))?;
        self.run(
            clang()
                .args(["-O2", "-lm"])
                .args(["driver.c", "baseline.o", "plan.o"].map(path))
                .arg("-o")
                .arg(path("driver")),
        )?;
        let printed = self.run(Command::new(path("driver")).current_dir(&folder))?;
        let pair = |line: &str| {
            line.split_once(' ')
                .and_then(|(plan, baseline)| Some([plan.parse().ok()?, baseline.parse().ok()?]))
        };
        let pairs = printed.lines().filter_map(pair).collect::<Vec<[u64; 2]>>().try_into();
        let version = self.run(clang().arg("--version"))?;
        Ok(Samples {
            pairs: pairs.map_err(|_| {
                Diagnostic::new(Code::ToolFailed, format!("the driver did not print {PAIRS} pairs"))
            })?,
            cpu: cpu_name(Path::new("/proc/cpuinfo")).unwrap_or("unknown".into()),
            compiler: format!(
                "{} {}",
                version.lines().next().unwrap_or_default(),
                process::shell_words(flags)
            ),
            code: encoding.identity(),
        })
    }

    fn run(&self, command: &mut Command) -> Result<String> {
        let finished = process::run(command, &[], self.timeout)?;
        if finished.exit_code() == Some(0) {
            return Ok(String::from_utf8_lossy(&finished.stdout).into());
        }
        let code =
            if matches!(finished.ending, Ending::TimedOut) { Code::TimedOut } else { Code::ToolFailed };
        let program = Path::new(command.get_program()).file_name().unwrap_or_default().display();
        Err(Diagnostic::new(code, format!("{program} failed: {}", finished.describe())))
    }
}

fn cpu_name(cpuinfo: &Path) -> Option<String> {
    let text = std::fs::read_to_string(cpuinfo).ok()?;
    Some(text.lines().find(|line| line.starts_with("model name"))?.split_once(": ")?.1.into())
}

fn prototype(encoding: &Encoding, call: &Call) -> String {
    let function = &encoding.plan[call.function];
    format!("uint64_t c_{}({})", function.name, c_parameters(function, false))
}

fn workload(encoding: &Encoding, call: &Call, expected: &Outcome, result: &Value) -> String {
    let function = &encoding.plan[call.function];
    let [mut words, mut arrays, mut arguments] = [const { String::new() }; 3];
    for ((param, before), after) in function.params.iter().zip(&call.arguments).zip(&expected.arguments) {
        let (word, last, ty) = (param.home, before.last_word(), c_type(param.ty));
        if param.ty.is_array() {
            _ = write!(words, "0, {last}u, ");
            _ = write!(
                arrays,
                "{{{word}, {last}u * sizeof({ty}), {}, {}}}, ",
                param.ty == Type::F64Array,
                before != after
            );
            _ = write!(arguments, "({ty} *)words[{word}], words[{word} + 1], ");
        } else {
            _ = write!(words, "{last}u, ");
            _ = write!(arguments, "(union {{ uint64_t word; {ty} value; }}){{words[{word}]}}.value, ");
        }
    }
    let (name, returns, is_float) = (&function.name, c_type(function.returns), function.returns == Type::F64);
    format!(
        "#include \"baseline.h\"
         #define PLAN ps_{name}
         #define EXPECTED {}u
         enum {{ RETURNS_FLOAT = {is_float}, WARM_UP_PAIRS = {WARM_UP_PAIRS}, PAIRS = {PAIRS}, CALLS = {CALLS} }};
         static uint64_t words[] = {{{words}0}};
         static struct array arrays[] = {{{arrays}{{-1}}}};
         uint64_t PLAN(const uint64_t *words, uint64_t *result);
         static uint64_t baseline(const uint64_t *words, uint64_t *result) {{
             {returns} value = !EXPECTED;
             uint64_t status = c_{name}({arguments}&value);
             memcpy(result, &value, sizeof value);
             return status;
         }}\n",
        result.last_word()
    )
}
